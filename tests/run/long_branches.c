// Each kind of conditional branch, forwards and backwards over more code than its short form spans.
// s390x again with: -march=z10
#include <stdlib.h>

#ifdef __s390x__
#define FILL(bytes) __asm__ volatile(".rept " #bytes " / 2; nopr %%r7; .endr" ::: "memory")
#elif defined __thumb__
#define FILL(bytes) __asm__ volatile(".rept " #bytes " / 2; nop; .endr" ::: "memory")
#elif defined __aarch64__ || defined __arm__
#define FILL(bytes) __asm__ volatile(".rept " #bytes " / 4; nop; .endr" ::: "memory")
#else
#define FILL(bytes) __asm__ volatile(".rept " #bytes "; nop; .endr" ::: "memory")
#endif

static volatile long taken, one = 1;

#define DEFINE(name, bytes)                                \
  __attribute__((noinline)) static long name(long bits, long bound) { \
    taken = 0;                                             \
    do {                                                   \
      if (bits & 64) taken += 1;                           \
      else FILL(bytes);                                    \
      if (bits < bound) FILL(bytes);                       \
      else taken += 10;                                    \
      bits >>= 1;                                          \
    } while (bits != 0);                                   \
    return taken;                                          \
  }
DEFINE(past_a_bit_test, 33000)
DEFINE(past_a_halfword, 66000)
DEFINE(past_a_megabyte, 1050000)

int main(void) {
  const long bits = 0x1c0 * one, bound = 20 * one;
  return past_a_bit_test(bits, bound) != 53 || past_a_halfword(bits, bound) != 53 || past_a_megabyte(bits, bound) != 53;
}
