// "x" is one of the first sixteen vector registers, and "y" one of the first eight. Each statement leaves only the last.
#include <arm_neon.h>

#define FIRST_SEVEN "v0", "v1", "v2", "v3", "v4", "v5", "v6"
#define NUMBER_OF(value, constraint, ...)                                                      \
  ({                                                                                           \
    unsigned word;                                                                             \
    __asm__("ldr %w0, 1f; b 2f; 1: fmov %d1, xzr; 2:" : "=r"(word) : constraint(value) : __VA_ARGS__); \
    word & 31;                                                                                 \
  })

int main(void) {
  volatile double scalar = 1;
  volatile int32x4_t vector = {1};
  return NUMBER_OF(scalar, "y", FIRST_SEVEN) != 7 || NUMBER_OF(vector, "y", FIRST_SEVEN) != 7 ||
         NUMBER_OF(scalar, "x", FIRST_SEVEN, "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14") != 15 ||
         NUMBER_OF(vector, "x", FIRST_SEVEN, "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14") != 15;
}
