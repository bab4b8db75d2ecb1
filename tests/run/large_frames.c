// Locals, spills and incoming arguments at distances that each form of displacement fails to reach.
// s390x again with: -march=z10
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline)) static

struct Record {
  char bytes[40];
  short half;
  double real;
  long double wide;
};
static volatile long one = 1;

APART void change(struct Record* record, char* padding, long size) {
  memset(padding, 0x55, size);
  record->half += 1;
}
APART long next(void) { return one++; }

#define DEFINE(name, size)                                                                              \
  APART long name(long a, long b, long c, long d, long e, long f, long g, long h, long i, double j) {   \
    struct Record first = {"first", 1, j, 2}, second;                                                   \
    char padding[size];                                                                                 \
    struct Record third = {"third", 5, 3, j};                                                           \
    one = 1;                                                                                            \
    const long k = next(), l = next(), m = next(), n = next(), o = next();                              \
    change(&first, padding, size);                                                                      \
    change(&third, padding, size);                                                                      \
    second = third;                                                                                     \
    change(&second, padding, size);                                                                     \
    if (memcmp(second.bytes, third.bytes, 40) != 0 || first.half != 2 || second.half != 7) abort();     \
    return a + b * k + c * l + d * m + e * n + f * o + g + h + i + first.real * third.real + second.wide * first.wide; \
  }
DEFINE(small, 200)
DEFINE(near_a_page, 3900)
DEFINE(past_a_page, 4200)
DEFINE(past_scaled_offsets, 40000)
DEFINE(near_twenty_bits, 524000)
DEFINE(past_twenty_bits, 600000)

int main(void) {
  long (*volatile all[])(long, long, long, long, long, long, long, long, long, double) = {
      small, near_a_page, past_a_page, past_scaled_offsets, near_twenty_bits, past_twenty_bits};
  for (int i = 0; i < 6; ++i)
    if (all[i](1, 2, 3, 4, 5, 6, 7, 8, 9, 10) != 145) return 1 + i;
  return 0;
}
