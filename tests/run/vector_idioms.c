// Loops that clang vectorises in wide lanes, and that narrow lanes can do, give what scalar code gives.
// x86_64 again with: -march=x86-64-v3
// x86_64 again with: -mavx
// s390x again with: -march=z15
// s390x again with: -march=z13
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { kCount = 67 };
static int failures;

#define CLAMP(x, low, high) ((x) > (high) ? (high) : (x) < (low) ? (low) : (x))

#define TEST(name, IN, OUT, expression)                                                                   \
  __attribute__((noinline)) void name(OUT* restrict out, const IN* as, const IN* bs, int count) {         \
    for (int i = 0; i < count; ++i) {                                                                     \
      const IN a = as[i], b = bs[i];                                                                      \
      out[i] = (OUT)(expression);                                                                         \
    }                                                                                                     \
  }                                                                                                       \
  static void test_##name(void) {                                                                         \
    IN as[kCount], bs[kCount];                                                                            \
    OUT out[kCount];                                                                                      \
    for (int i = 0; i < kCount; ++i) {                                                                    \
      as[i] = (IN)((int32_t)(i * 2654435761u) >> (1 + i % 27));                                           \
      bs[i] = (IN)((int32_t)(i * 2246822519u) >> (1 + i % 25));                                           \
    }                                                                                                     \
    name(out, as, bs, kCount);                                                                            \
    for (int i = 0; i < kCount; ++i) {                                                                    \
      volatile IN a = as[i], b = bs[i];                                                                   \
      if (out[i] != (OUT)(expression)) printf("%s, element %d\n", #name, i), ++failures;                  \
    }                                                                                                     \
  }

#define LOOPS(X)                                                      \
  X(gap_of_bytes, uint8_t, int32_t, abs(a - b))                       \
  X(gap_of_signed_bytes, int8_t, int32_t, abs(a - b))                 \
  X(signed_product, int16_t, int32_t, a* b)                           \
  X(unsigned_product, uint16_t, uint32_t, (uint32_t)a* b)             \
  X(mixed_product, int16_t, int32_t, a*(uint16_t)b)                   \
  X(product_by_constants, int16_t, int32_t, (a * -1234) ^ (b * 40000)) \
  X(high_product, int16_t, int16_t, a* b >> 16)                       \
  X(long_product, uint32_t, uint64_t, (uint64_t)a* b)                 \
  X(clamp_to_short, int32_t, int16_t, CLAMP(a + b, -32768, 32767))    \
  X(clamp_to_ushort, int32_t, uint16_t, CLAMP(a + b, 0, 65535))       \
  X(clamp_to_byte, int32_t, uint8_t, CLAMP(a + b, 0, 255))            \
  X(clamp_to_less, int32_t, int8_t, CLAMP(a + b, -127, 127))

LOOPS(TEST)

int main(void) {
#define RUN(name, IN, OUT, expression) test_##name();
  LOOPS(RUN)
  return failures != 0;
}
