// Values that must reach the high registers, from constants, slots and a far part of the frame. Thumb-1 can put none
// there directly, and must save those registers through a low one.
#define NOINLINE __attribute__((noinline))

static int word = 7;
NOINLINE static void fill(volatile char* bytes) { bytes[0] = 1; }

NOINLINE static int through_high_registers(int a, int b, int c, int d, long long wide) {
  volatile char bytes[3000];
  fill(bytes);
  bytes[2999] = a;
  __asm__ volatile("" ::: "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r12", "lr");
  register int first __asm__("r8") = b;
  register int second __asm__("r9") = 0x12345;
  register int* third __asm__("r10") = &word;
  register volatile char* fourth __asm__("r12") = bytes + 2999;
  int sum;
  __asm__("mov %0, %3; ldr %0, [%0]; add %0, %1; add %0, %2; mov %1, %0; mov %0, %4; ldrb %0, [%0]; add %0, %1"
          : "=&l"(sum), "+r"(first)
          : "r"(second), "r"(third), "r"(fourth)
          : "memory");
  __asm__("adds %Q0, %Q0, %1" : "+r"(wide) : "I"(200) : "cc");
  return sum + c + d + bytes[0] + (wide == 0x5000000C8);
}

int main(void) {
  volatile int one = 1;
  register int kept __asm__("r8") = 99;
  __asm__ volatile("" : "+r"(kept));
  const int result = through_high_registers(one, one + 1, one + 2, one + 3, 0x500000000 * one);
  __asm__ volatile("" : "+r"(kept));
  return result != 0x12345 + 19 || kept != 99;
}
