// again with: -march=pentium4
// Conventions in which the callee pops, or that use registers. A wrong stack pointer would spoil `kept`.
#include <string.h>

#define APART __attribute__((noinline))
typedef struct {
  int words[40];
} large;

APART __attribute__((stdcall)) long long by_stdcall(int a, long long b, double c) { return a + b + (int)c; }
APART __attribute__((fastcall)) int by_fastcall(char a, int b, int c) { return a * 100 + b * 10 + c; }
APART __attribute__((thiscall)) int by_thiscall(int* self, int a) { return *self - a; }
APART __attribute__((regparm(3))) long long by_regparm(int a, long long b, int c) { return a + b * c; }
APART __attribute__((stdcall)) long long passes_on(int a, long long b, double c) { return by_stdcall(a + 1, b, c); }
APART __attribute__((regparm(3))) long long jumps(int a, long long b, int c) {
  static __attribute__((regparm(3))) long long (*volatile next)(int, long long, int) = by_regparm;
  return next(a, b, c);
}

APART large swapped(large first, int between, large second) {
  first.words[39] = second.words[0] + between;
  return first;
}

static volatile int one = 1;

int main(void) {
  volatile int kept[2] = {one, 2};
  int self = 9 * one;
  large a, b;
  memset(&a, one, sizeof a);
  memset(&b, 2 * one, sizeof b);
  for (int i = 0; i < 1000; ++i) {
    const large c = swapped(a, i, b);
    if (c.words[0] != 0x01010101 || c.words[39] != 0x02020202 + i) return 1;
    if (by_stdcall(one, 1LL << 40, 2.5) != (1LL << 40) + 3 || passes_on(one, 5, 1) != 8) return 2;
    if (by_fastcall(one, 2, 3) != 123 || by_thiscall(&self, one) != 8) return 3;
    if (by_regparm(one, 1LL << 33, 3) != (3LL << 33) + 1 || jumps(one, 4, 5) != 21) return 4;
  }
  return kept[0] + kept[1] != 3;
}
