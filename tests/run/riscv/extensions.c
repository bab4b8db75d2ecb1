// The same answers with and without each extension. The slow functions work a bit at a time.
// again with: -march=rv64gc_zba_zbb_zbs
// again with: -march=rv64g
// again with: -mno-strict-align
#include <stdint.h>

#define APART __attribute__((noinline)) static

APART uint64_t bit(uint64_t x, unsigned n) { return x >> n & 1; }
APART int slow_count(uint64_t x, int from, int step, int width) {
  int count = 0;
  while (count < width && !bit(x, from + step * count)) ++count;
  return count;
}
APART uint64_t slow_turn(uint64_t x, unsigned by, unsigned width) {
  uint64_t turned = 0;
  for (unsigned i = 0; i < width; ++i) turned += bit(x, i) << (i + by) % width;
  return turned;
}
APART uint64_t sum(uint64_t a, uint64_t b) { return a + b; }
APART uint64_t product(uint64_t a, uint64_t b) { return a * b; }

APART int is_right(uint64_t x, uint64_t y, unsigned n) {
  const uint32_t word = x;
  const int32_t a = x, b = y;
  const uint64_t one = product(1, 1ULL << n);
  int ones = 0;
  for (unsigned i = 0; i < 64; ++i) ones += bit(x, i);
  return __builtin_clzg(x, 64) == slow_count(x, 63, -1, 64) && __builtin_ctzg(x, 64) == slow_count(x, 0, 1, 64) &&
         __builtin_clzg(word, 32) == slow_count(x, 31, -1, 32) && __builtin_popcountl(x) == ones &&
         (word == 0 || __builtin_ctz(word) == slow_count(x, 0, 1, 32)) &&
         __builtin_rotateleft64(x, n) == slow_turn(x, n, 64) &&
         __builtin_rotateright32(word, n) == slow_turn(x, 64 - n, 32) &&
         y + 8 * x == sum(y, product(x, 8)) && y + 4 * (uint64_t)word == sum(y, product(word, 4)) &&
         (x | 1ULL << n) == (bit(x, n) ? x : sum(x, one)) && (x & ~(1ULL << n)) == (bit(x, n) ? sum(x, -one) : x) &&
         (a < b ? a : b) == ((int64_t)sum(a, -(int64_t)b) < 0 ? a : b) &&
         __builtin_bswap32(word) >> 24 == (x & 255) && (int16_t)x == (int64_t)product(x, 1ULL << 48) >> 48;
}

int main(void) {
  static volatile uint64_t values[] = {0, 1, -1, 0x80000000, 0x7fffffff, 1ULL << 32, 1ULL << 63, 0x123456789abcdef0};
  for (unsigned i = 0; i < 8 * 8 * 64; ++i)
    if (!is_right(values[i % 8], values[i / 8 % 8], i / 64) || !is_right(1ULL << i / 64, values[i % 8], i % 64)) return 1;
  return 0;
}
