// The constraints and modifiers of inline assembly, and the intrinsics for exclusive accesses.
// thumb1 left out: see narrow_assembly.c
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())

static int counter = 5;
static volatile int seven = 7;
static unsigned long long wide = 0x100000002;

__attribute__((noinline)) static int is_zero(int value) {
  __asm__ goto("cmp %0, #0; beq %l1" : : "r"(value) : "cc" : zero);
  return 0;
zero:
  return 1;
}

static void exclusives(void) {
  static struct {
    char byte;
    short half;
    int word;
  } all = {1, 2, 3};
  while (__builtin_arm_strex(__builtin_arm_ldrex(&all.byte) + 1, &all.byte)) continue;
  while (__builtin_arm_strex(__builtin_arm_ldrex(&all.half) - 3, &all.half)) continue;
  while (__builtin_arm_strex(__builtin_arm_ldrex(&all.word) * 5, &all.word)) continue;
  while (__builtin_arm_strex(__builtin_arm_ldrex(&wide) + 0xffffffff, &wide)) continue;
  CHECK(all.byte == 2 && all.half == -1 && all.word == 15 && wide == 0x200000001);
  __builtin_arm_clrex();
  CHECK(__builtin_arm_strex(0, &all.word) == 1 && all.word == 15);
}

int main(void) {
  int word;
  __asm__("ldr %0, %1; add %0, %0, %2; str %0, %1" : "=&r"(word), "+m"(counter) : "I"(0xff00));
  CHECK(counter == 0xff05 && word == 0xff05);
  __asm__("bic %0, %0, #%B1; movt %0, #%c2" : "+l"(word) : "K"(~0xf00), "j"(0x1234));
  CHECK(word == 0x1234f005);

  exclusives();
  unsigned long long pair;
  __asm__ volatile("ldrexd %0, %H0, %1; clrex" : "=&r"(pair) : "Q"(wide));
  CHECK(pair == 0x200000001);
  __asm__("adds %Q0, %Q0, %Q1; adc %R0, %R0, %R1" : "+r"(pair) : "r"(0xffffffffULL * seven) : "cc");
  CHECK(pair == 0x200000001 + 7 * 0xffffffffULL);

  double real = seven;
  float narrow;
  __asm__("vadd.f64 %P1, %P1, %P1; vcvt.f32.f64 %0, %P1" : "=t"(narrow), "+w"(real));
  CHECK(real == 14 && narrow == 14);
#ifdef __ARM_NEON
  int __attribute__((vector_size(16))) lanes = {1, 2, 3, seven};
  __asm__("vmul.i32 %q0, %q0, %f1[1]" : "+w"(lanes) : "x"(lanes));
  CHECK(lanes[0] == 7 && lanes[3] == 49);
#endif

  const unsigned control = __builtin_arm_rsr("fpscr");
  __builtin_arm_wsr("fpscr", control | 3 << 22);
  CHECK(__builtin_flt_rounds() == 0);
  __builtin_arm_set_fpscr(control);
  CHECK((void*)__builtin_arm_rsr("cp15:0:c13:c0:3") == __builtin_thread_pointer());

  register long process __asm__("r0");
  __asm__ volatile("mov ip, r7; mov r7, #20; svc 0; mov r7, ip"
                   : "=r"(process)
                   :
                   : "memory", "ip", "r8", "lr", "d8", "s18");
  CHECK(process > 0 && word == 0x1234f005 && real == 14);

  __asm__ volatile("nop; yield");
  CHECK(is_zero(counter - 0xff05) && !is_zero(seven));
  return 0;
}
