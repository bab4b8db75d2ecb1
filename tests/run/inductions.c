// Each loop is compiled twice, once with no optimisation, and both must agree for all short counts and odd starts.
// again with: -fno-vectorize -fno-unroll-loops
// again with: -Os
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { N = 512, MIDDLE = N / 2 };
typedef struct {
  uint8_t bytes[N];
  int16_t shorts[N];
  uint32_t words[N];
  uint64_t longs[N];
  double doubles[N];
} Data;

#define LOOPS(X)                                                                                                      \
  X(sum, for (int i = 0; i < n; i++) r += d->words[i])                                                                \
  X(three_sizes, for (int i = 0; i < n; i++) d->longs[i + k] += d->bytes[i] * d->shorts[MIDDLE - i])                  \
  X(neighbours, for (int i = 1; i <= n; i++) d->words[i] = d->words[i - 1] + d->words[i + 1] * 3)                     \
  X(unknown_stride, for (int i = 0; i < n; i++) r = r * 5 + d->shorts[i * k])                                         \
  X(wrapping_byte, for (uint8_t i = 250 + k, left = n; left != 0; i += 3, left--) r += d->words[i])                   \
  X(wrapping_signed, for (int i = 0; i < n; i++) r += d->words[MIDDLE + (int8_t)(120 + k + i)])                       \
  X(wrapping_word, for (uint32_t i = -5u - k; i != n - 5u; i++) r += (uint64_t)i * 7 + d->bytes[i & 255])             \
  X(inexact_end, for (int i = k; i < n; i += 3) r += d->longs[i] + i)                                                 \
  X(down_to_zero, for (int i = n; i >= 0; i -= 2) d->shorts[i + k] = i)                                               \
  X(last_counter, int i = k; for (; i < n; i += 5) d->bytes[i]++; r = i)                                              \
  X(last_pointer, uint32_t *p = d->words + k; for (int i = n; i > 0; i--) *p++ ^= i; r = p - d->words)                \
  X(two_exits, int i = 0; while (i < n && d->bytes[i + k] % 16 != 0) i++; r = i)                                      \
  X(sometimes, for (int i = 0; i < n; i++) if (d->bytes[i] & 4) d->longs[3 * i + k] = r += i)                         \
  X(nested, for (int i = 0; i < k; i++) for (int j = i; j < n; j++) d->doubles[i * 9 + j] += d->shorts[j * 7 + i])    \
  X(follower, uint64_t before = k; for (int i = 0; i < n; before = i++) r += before * d->words[i]; r ^= before)       \
  X(large_step, for (uint64_t i = 0; i < (uint64_t)n; i++) r ^= (i << 60) + (i * 0x4000000000000001 >> k))            \
  X(largest, double most = -1; for (int i = 0; i < n; i++) if (d->doubles[i] > most) most = d->doubles[r = i])        \
  X(low_bit, r = k; for (int i = 0; i < n * 8; i++) r = r & 1 ? r * 3 + d->words[i] : r / 2)                          \
  X(long_chain, for (int i = 0; i < n; i++) r = r + d->longs[i] + d->words[i] + d->shorts[i + k] + d->bytes[2 * i])   \
  X(carries, for (int i = 0; i < n; i++) {                                                                            \
    unsigned long long carry = r;                                                                                     \
    for (int j = 0; j < 4; j++) d->longs[i + j] = __builtin_addcll(d->longs[i + j], ~d->longs[j + k], carry, &carry); \
    r = carry;                                                                                                        \
  })

#define FUNCTION(name, how, ...)                                     \
  __attribute__((how)) static uint64_t name(Data *d, int n, int k) { \
    uint64_t r = 0;                                                  \
    __VA_ARGS__;                                                     \
    return r;                                                        \
  }
#define BOTH(name, ...) FUNCTION(name, noinline, __VA_ARGS__) FUNCTION(plain_##name, optnone, __VA_ARGS__)
LOOPS(BOTH)

typedef uint64_t Loop(Data *, int, int);
#define PAIR(name, ...) {name, plain_##name},
static Loop *volatile const pairs[][2] = {LOOPS(PAIR)};
static Data start, results[2];

int main(void) {
  uint64_t seed = 1;
  for (int i = 0; i < N; i++) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    start.bytes[i] = seed >> 56;
    start.shorts[i] = seed >> 40;
    start.words[i] = seed >> 29;
    start.longs[i] = i % 3 ? seed : -(uint64_t)(i & 1);
    start.doubles[i] = (int)(seed >> 50);
  }
  for (size_t loop = 0; loop < sizeof pairs / sizeof *pairs; loop++)
    for (int n = 0; n < 40; n += 1 + n / 8)
      for (int k = 0; k < 8; k += 1 + k / 2) {
        results[0] = results[1] = start;
        if (pairs[loop][0](&results[0], n, k) != pairs[loop][1](&results[1], n, k) ||
            memcmp(&results[0], &results[1], sizeof start) != 0)
          return 1 + loop;
      }
  return 0;
}
