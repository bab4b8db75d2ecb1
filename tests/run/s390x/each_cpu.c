// Operations whose instructions depend on the CPU.
// again with: -march=z10
// again with: -march=z13
// again with: -march=z15
// flags: -fno-math-errno
#include <math.h>

#define APART __attribute__((noinline)) static

static volatile unsigned long big = 0xf123456789abc800;
static volatile long three = 3;
static volatile double half = -2.5;

APART long choose(long a, long b) { return a < b ? 17 : a == b ? a : b * 2; }
APART int is_above(unsigned long a, unsigned long b) { return a > b; }
APART long high_product(long a, long b) { return (__int128)a * b >> 64; }

int main(void) {
  if (choose(three, 4) != 17 || choose(three, 3) != 3 || choose(three, 2) != 4) return 1;
  if (is_above(big, three) != 1 || is_above(three, big) != 0) return 2;
  if (__builtin_popcountl(big) != 27 || __builtin_popcount(big) != 11 || __builtin_ctzl(big) != 11) return 3;
  if (high_product(big, three << 60) != -0x2c962fc962fca80) return 4;
  if ((unsigned long)(double)big != big || (unsigned long)(long double)big != big || (unsigned)(float)(unsigned)big != 0x89abc800)
    return 5;
  return floor(half) != -3 || ceilf(half) != -2 || roundl(half) != -3 || trunc(half) != -2 || nearbyint(half) != -2;
}
