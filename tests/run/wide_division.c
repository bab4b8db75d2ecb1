// Division of two words by a constant, beside the same division by a variable.
#include <stdint.h>

#ifdef __SIZEOF_INT128__
typedef unsigned __int128 Wide;
typedef __int128 Signed;
#else
typedef uint64_t Wide;
typedef int64_t Signed;
#endif
enum { BITS = 8 * sizeof(Wide) };
#define TOP (UINTPTR_MAX / 2 + 1)

#define AGREES(Type, x, constant)                                                          \
  ({                                                                                       \
    volatile Type divisor = (constant);                                                    \
    (Type)(x) / (Type)(constant) == (Type)(x) / divisor && (Type)(x) % (Type)(constant) == (Type)(x) % divisor; \
  })
#define CHECK(constant) \
  if (!AGREES(Wide, x, constant) || !AGREES(Signed, x, constant) || !AGREES(Signed, x, -(Signed)(constant))) return 0

__attribute__((noinline)) static int is_right(Wide x) {
  CHECK(3);
  CHECK(7);
  CHECK(10);
  CHECK(255);
  CHECK(641);
  CHECK(1000000000);
  CHECK(1000000007);
  CHECK(TOP - 1);
  CHECK(TOP + 1);
  CHECK(UINTPTR_MAX - 58);
  CHECK(UINTPTR_MAX);
  CHECK((Wide)UINTPTR_MAX * 10);
  return 1;
}

int main(void) {
  Wide random = 1;
  for (int shift = 0; shift < BITS; shift++)
    for (int near = -2; near <= 2; near++) {
      random = random * 6364136223846793005 + 1442695040888963407;
      const Wide power = (Wide)1 << shift;
      if (!is_right(power + near) || !is_right(near - power) || !is_right(random >> shift) ||
          !is_right(power * 1000000007 + near))
        return 1;
    }
  return 0;
}
