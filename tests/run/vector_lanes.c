// Shuffles, conversions, reductions and variable lane indices give what scalar code gives.
// x86_64 again with: -march=x86-64-v3
// x86_64 again with: -mavx
// s390x again with: -march=z15
// s390x again with: -march=z13
#include <stdint.h>
#include <stdio.h>

#define VECTOR(T, N) T __attribute__((ext_vector_type(N)))

static int failures;
static volatile int64_t seed = 0x1234567;

static int64_t value(int lane) { return (int64_t)((uint64_t)(seed + lane) * 0x9E3779B97F4A7C15u) >> (lane % 5 * 13); }

static void expect(int holds, int line, int lane) {
  if (holds) return;
  printf("line %d, lane %d\n", line, lane);
  ++failures;
}

#define FILL(name, T, N, first, of)                                \
  volatile T name##_lanes[N];                                      \
  VECTOR(T, N) name = 0;                                           \
  for (int lane = 0; lane < N; ++lane) {                           \
    name##_lanes[lane] = (T)of(first + lane);                      \
    name[lane] = name##_lanes[lane];                               \
  }

// The volatile result keeps the optimiser from taking the vector apart again.
#define SHUFFLE(T, N, ...)                                                                                  \
  do {                                                                                                      \
    FILL(a, T, N, 0, value) FILL(b, T, N, N, value)                                                         \
    static const int from[] = {__VA_ARGS__};                                                                \
    volatile __auto_type result = __builtin_shufflevector(a, b, __VA_ARGS__);                               \
    for (int lane = 0; lane < (int)(sizeof from / sizeof *from); ++lane)                                    \
      expect(result[lane] == (from[lane] < N ? a_lanes : b_lanes)[from[lane] % N], __LINE__, lane);         \
  } while (0)

#define CONVERT(FROM, TO, N, of)                                                                  \
  do {                                                                                            \
    FILL(a, FROM, N, 0, of)                                                                       \
    volatile VECTOR(TO, N) result = __builtin_convertvector(a, VECTOR(TO, N));                    \
    for (int lane = 0; lane < N; ++lane) expect(result[lane] == (TO)a_lanes[lane], __LINE__, lane); \
  } while (0)

#define REDUCE(T, N)                                                       \
  do {                                                                     \
    FILL(a, T, N, 0, value)                                                \
    T mixed = 0, least = a_lanes[0];                                       \
    for (int lane = 0; lane < N; ++lane) {                                 \
      mixed ^= a_lanes[lane];                                              \
      if (a_lanes[lane] < least) least = a_lanes[lane];                    \
    }                                                                      \
    expect(__builtin_reduce_xor(a) == mixed, __LINE__, 0);                 \
    expect(__builtin_reduce_min(a) == least, __LINE__, 1);                 \
  } while (0)

static double small(int lane) { return (value(lane) & 0x1ff) / 4.0; }
static double large(int lane) { return (uint32_t)value(lane) & 0xffffff00u; }

int main(void) {
  SHUFFLE(float, 4, 3, 0, 2, 1);
  SHUFFLE(float, 4, 0, 5, 2, 7);
  SHUFFLE(int32_t, 4, 0, 1, 6, 3);
  SHUFFLE(double, 2, 1, 2);
  SHUFFLE(int64_t, 3, 5, 0, 4, 2, 1);
  SHUFFLE(int16_t, 8, 7, 6, 5, 4, 3, 2, 1, 0);
  SHUFFLE(int16_t, 8, 0, 2, 4, 6, 8, 10, 12, 14);
  SHUFFLE(int16_t, 8, 5, 9, 0, 15, 2, 2, 12, 7);
  SHUFFLE(int8_t, 16, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31);
  SHUFFLE(int8_t, 16, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18);
  SHUFFLE(int8_t, 16, 30, 1, 7, 19, 0, 0, 12, 25, 4, 9, 31, 16, 2, 8, 13, 22);
  SHUFFLE(int32_t, 12, 0, 3, 6, 9, 12, 15, 18, 21);

  CONVERT(int8_t, int64_t, 5, value);
  CONVERT(uint8_t, int32_t, 16, value);
  CONVERT(int16_t, int32_t, 8, value);
  CONVERT(int64_t, int8_t, 16, value);
  CONVERT(int32_t, int16_t, 8, value);
  CONVERT(int32_t, int16_t, 2, value);
  CONVERT(int16_t, float, 7, value);
  CONVERT(uint32_t, float, 8, value);
  CONVERT(uint32_t, double, 4, value);
  CONVERT(int32_t, double, 3, value);
  CONVERT(uint64_t, double, 8, value);
  CONVERT(float, double, 4, small);
  CONVERT(double, float, 6, value);
  CONVERT(double, int8_t, 4, small);
  CONVERT(float, uint32_t, 8, large);

  REDUCE(int8_t, 16);
  REDUCE(uint16_t, 7);
  REDUCE(int32_t, 12);
  REDUCE(uint64_t, 4);
  return failures != 0;
}
