// Lane-wise operations on vectors of many shapes give what scalar code gives.
// x86_64 again with: -march=x86-64-v3
// x86_64 again with: -mavx
// s390x again with: -march=z15
// s390x again with: -march=z13
#include <stdint.h>
#include <stdio.h>

static uint64_t state = 1;
static int failures;

// Mostly noise, with the edges of each width mixed in.
static uint64_t next(unsigned bits) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  const uint64_t edges[] = {0, 1, ~(uint64_t)0, (uint64_t)1 << (bits - 1), ((uint64_t)1 << (bits - 1)) - 1};
  return (state >> 60) < 5 ? edges[state >> 60] : state ^ state >> 29;
}

static void report(const char* type, const char* expression, int lane) {
  printf("%s: %s differs in lane %d\n", type, expression, lane);
  ++failures;
}

// The volatile copies keep the scalar side scalar.
#define CHECK(V, T, N, on_vectors, on_scalars)                              \
  do {                                                                      \
    const V result = (V)(on_vectors);                                       \
    for (int lane = 0; lane < N; ++lane) {                                  \
      volatile T x = a[lane], y = b[lane], n = counts[lane], d = safe[lane]; \
      (void)x, (void)y, (void)n, (void)d;                                   \
      if (result[lane] != (T)(on_scalars)) report(#V, #on_vectors, lane);   \
    }                                                                       \
  } while (0)

#define TEST(V, T, U, N)                                                                     \
  typedef T V __attribute__((ext_vector_type(N)));                                           \
  __attribute__((noinline)) static void check_##V(V a, V b, V counts, V safe) {              \
    const int bits = 8 * sizeof(T);                                                          \
    typedef U Unsigned __attribute__((ext_vector_type(N)));                                  \
    const Unsigned ua = (Unsigned)a, ub = (Unsigned)b;                                       \
    CHECK(V, T, N, ua + ub, (uint64_t)x + y);                                                \
    CHECK(V, T, N, ua* ub, (uint64_t)x* y);                                                  \
    CHECK(V, T, N, ua*(U)9, (uint64_t)x * 9);                                                \
    CHECK(V, T, N, a & ~b, x & ~y);                                                          \
    CHECK(V, T, N, ua << (Unsigned)counts, (uint64_t)x << n);                                \
    CHECK(V, T, N, a >> counts, x >> n);                                                     \
    CHECK(V, T, N, a >> counts[0], x >> counts[0]);                                          \
    CHECK(V, T, N, a >> (T)3, x >> 3);                                                       \
    CHECK(V, T, N, a >> (T)(bits - 1), x >> (bits - 1));                                     \
    CHECK(V, T, N, a / safe, x / d);                                                         \
    CHECK(V, T, N, a / (T)7, x / 7);                                                         \
    CHECK(V, T, N, a % (T)10, x % 10);                                                       \
    CHECK(V, T, N, a / (T)8, x / 8);                                                         \
    CHECK(V, T, N, a < b, -(x < y));                                                         \
    CHECK(V, T, N, a >= b, -(x >= y));                                                       \
    CHECK(V, T, N, a != b, -(x != y));                                                       \
    CHECK(V, T, N, __builtin_elementwise_min(a, b), x < y ? x : y);                          \
    CHECK(V, T, N, __builtin_elementwise_max(a, b), x > y ? x : y);                          \
  }                                                                                          \
  static void test_##V(void) {                                                               \
    for (int round = 0; round < 40; ++round) {                                               \
      V a = 0, b = 0, counts = 0, safe = 1;                                                  \
      for (int lane = 0; lane < N; ++lane) {                                                 \
        a[lane] = (T)next(8 * sizeof(T));                                                    \
        b[lane] = (T)next(8 * sizeof(T));                                                    \
        counts[lane] = (T)(next(8) % (8 * sizeof(T)));                                       \
        safe[lane] = b[lane] == 0 || b[lane] == (T)-1 ? 3 : b[lane];                         \
      }                                                                                      \
      check_##V(a, b, counts, safe);                                                         \
    }                                                                                        \
  }

#define SHAPES(X)                   \
  X(s8x16, int8_t, uint8_t, 16)     \
  X(u8x16, uint8_t, uint8_t, 16)    \
  X(u8x3, uint8_t, uint8_t, 3)      \
  X(s16x8, int16_t, uint16_t, 8)    \
  X(u16x12, uint16_t, uint16_t, 12) \
  X(s32x2, int32_t, uint32_t, 2)    \
  X(s32x7, int32_t, uint32_t, 7)    \
  X(u32x4, uint32_t, uint32_t, 4)   \
  X(s64x2, int64_t, uint64_t, 2)    \
  X(u64x3, uint64_t, uint64_t, 3)

SHAPES(TEST)

int main(void) {
#define RUN(V, T, U, N) test_##V();
  SHAPES(RUN)
  return failures != 0;
}
