// Loops whose counters give way to stepping pointers, and some whose counters must stay.
// again with: -fno-vectorize -fno-unroll-loops
#include <stddef.h>
#include <stdint.h>

#define APART __attribute__((noinline))
enum { N = 61 };
static int32_t words[4 * N];
static int16_t shorts[4 * N];
static double doubles[N];
static volatile ptrdiff_t three = 3, count = N;

APART static int32_t strided(const int32_t *in, ptrdiff_t from, ptrdiff_t to) {
  int32_t sum = 0;
  for (ptrdiff_t i = from; i < to; i++) sum += in[3 * i + 2] - 2 * in[3 * i];
  return sum;
}

APART static void backwards(int16_t *restrict out, const int32_t *in, ptrdiff_t shift, ptrdiff_t n) {
  for (ptrdiff_t i = n; i != 0; i--) out[i + shift] = in[i - 1];
}

APART static void rows(double *restrict out, const int32_t *in, ptrdiff_t width, ptrdiff_t height) {
  for (ptrdiff_t row = 0; row < height; row++)
    for (ptrdiff_t column = 0; column < width; column++) out[row] += in[row * width + column];
}

APART static ptrdiff_t find(const int32_t *in, int32_t wanted, ptrdiff_t n) {
  ptrdiff_t i = 0;
  while (i != n && in[i] != wanted) i++;
  return i;
}

APART static void stamp(int32_t *out, const int16_t *in, ptrdiff_t n) {
  for (ptrdiff_t i = 0; i < n; i++)
    if (in[i] & 1) out[i] = i;
}

int main(void) {
  for (volatile int i = 0; i < 4 * N; i++) words[i] = i * i;
  int32_t sum = 0;
  for (volatile int i = 3; i < N; i++) sum += (3 * i + 2) * (3 * i + 2) - 18 * i * i;
  if (strided(words, three, count) != sum) return 1;
  backwards(shorts, words, three, count);
  for (volatile int i = 0; i < 4 * N; i++)
    if (shorts[i] != (i >= 4 && i < N + 4 ? (i - 4) * (i - 4) : 0)) return 2;
  rows(doubles, words, three, count);
  for (volatile int i = 0; i < N; i++)
    if (doubles[i] != 27 * i * i + 18 * i + 5) return 3;
  if (find(words, 49, count) != 7 || find(words, 50, count) != N) return 4;
  stamp(words, shorts, count);
  for (volatile int i = 0; i < N; i++)
    if (words[i] != (i >= 4 && i % 2 ? i : i * i)) return 5;
  return 0;
}
