// Constants in code that is longer than a load can span, and branches that are longer than any instruction can.
// flags: -fPIC
// thumb1 left out: the code is longer than its calls can reach
#define TEN(step, n) \
  step(n##0) step(n##1) step(n##2) step(n##3) step(n##4) step(n##5) step(n##6) step(n##7) step(n##8) step(n##9)
#define HUNDRED(step, n)                                                                                          \
  TEN(step, n##0)                                                                                                 \
  TEN(step, n##1)                                                                                                 \
  TEN(step, n##2) TEN(step, n##3) TEN(step, n##4) TEN(step, n##5) TEN(step, n##6) TEN(step, n##7) TEN(step, n##8) \
      TEN(step, n##9)
#define ALL(step) HUNDRED(step, 1) HUNDRED(step, 2) HUNDRED(step, 3) HUNDRED(step, 4) HUNDRED(step, 5) HUNDRED(step, 6)

#define DEFINE(n) volatile int global##n = n;
ALL(DEFINE)
static volatile double real;
static volatile int count, one = 1;

#define ADD_BOTH(n) \
  real += n + 0.25; \
  count += global##n;
__attribute__((noinline)) static void straight(void) { ALL(ADD_BOTH) }

#define CASE(n) \
  case n: return global##n + (n + 0.5);
__attribute__((noinline)) static double chosen(int which) {
  switch (which) { ALL(CASE) }
  return 0;
}

#define SKIP(bytes)                                                                                       \
  __asm__ volatile("ldr r0, 1f; 2: add pc, r0; .p2align 2; 1: .word 3f - 2b - %c0; .space " #bytes "; 3:" \
                   :                                                                                      \
                   : "i"(THUMB ? 4 : 8)                                                                   \
                   : "r0", "memory")
#ifdef __thumb__
#define THUMB 1
#else
#define THUMB 0
#endif

__attribute__((noinline)) static int far(int turns) {
  int total = 0;
  do {
    if (turns & 1) {
      SKIP(34000000);
      total += global100;
    }
    total += one;
  } while (--turns);
  return total;
}

int main(void) {
  straight();
  if (count != 239700 || real != 239850) return 1;
  for (int which = 100; which < 700; ++which)
    if (chosen(which) != 2 * which + 0.5) return 2;
  return far(3 * one) != 203;
}
