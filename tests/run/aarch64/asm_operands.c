// The constraints and modifiers of inline assembly.
#include <arm_neon.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())

static int counter = 5;
static volatile long seven = 7;

__attribute__((noinline)) static int is_zero(int value) {
  __asm__ goto("cbz %w0, %l1" : : "r"(value) : : zero);
  return 0;
zero:
  return 1;
}

int main(void) {
  int word;
  __asm__("ldr %w0, %1; add %w0, %w0, %2; str %w0, %1" : "=&r"(word), "+m"(counter) : "I"(4095));
  CHECK(counter == 4100 && word == 4100);
  __asm__("stlr %w1, %0" : "=Q"(counter) : "rZ"(0));
  CHECK(counter == 0);

  long value = seven;
  __asm__("orr %x0, %x0, %1; add %0, %0, %2" : "+r"(value) : "L"(0xff00), "J"(-2));
  CHECK(value == 0xff05);

  double real = seven;
  float narrow;
  __asm__("fadd %d1, %d1, %d1; fcvt %s0, %d1" : "=w"(narrow), "+w"(real));
  CHECK(real == 14 && narrow == 14);
  int32x4_t lanes = {1, 2, 3, seven};
  __asm__("mul %0.4s, %0.4s, %1.s[3]" : "+w"(lanes) : "x"(lanes));
  CHECK(lanes[0] == 7 && lanes[3] == 49);

  int is_lower;
  __asm__("cmp %1, 8" : "=@cclo"(is_lower) : "r"(seven));
  CHECK(is_lower == 1);

  int* address;
  __asm__("adrp %0, %1; add %0, %0, :lo12:%1" : "=r"(address) : "S"(&counter));
  CHECK(address == &counter);

  register long call __asm__("x8") = 172, process __asm__("x0");
  __asm__ volatile("svc 0" : "=r"(process) : "r"(call) : "memory", "x16", "x17", "x19", "lr", "v8");
  CHECK(process > 0 && value == 0xff05 && real == 14);

  CHECK(is_zero(counter) && !is_zero(seven));
  return 0;
}
