// memcmp with each constant size, where the blocks first differ at each place.
// again with: -Os
#include <stdlib.h>
#include <string.h>

#define SIZES(X) X(1) X(2) X(3) X(4) X(5) X(7) X(8) X(9) X(15) X(16) X(17) X(24) X(31) X(32) X(33) X(256) X(257)
#define DEFINE(n)                                                                                              \
  __attribute__((noinline)) static int order##n(const char* a, const char* b) { return memcmp(a, b, n); }      \
  __attribute__((noinline)) static int same##n(const char* a, const char* b) { return memcmp(a, b, n) == 0; }
#define CHECK(n) check(n, order##n, same##n);
SIZES(DEFINE)

typedef int Comparison(const char*, const char*);

__attribute__((noinline)) static void check(int size, Comparison* order, Comparison* same) {
  static char low[300], high[300];
  for (int at = 0; at <= size; ++at) {
    for (int i = 0; i < 300; ++i) {
      low[i] = i < at ? i : i == at ? 0x7f : 0xff;
      high[i] = i < at ? i : i == at ? 0x80 : 0;
    }
    const int equal = at == size;
    if (equal ? order(low, high) != 0 : order(low, high) >= 0 || order(high, low) <= 0) abort();
    memcpy(high + at + 1, low + at + 1, 40);
    if (same(low, high) != equal) abort();
  }
}

int main(void) {
  SIZES(CHECK)
  return 0;
}
