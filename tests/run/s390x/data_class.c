// llvm.s390.tdc tells each class of each float from the others, and raises nothing.
// flags: -ffp-model=strict
#include <fenv.h>
#include <float.h>

// The mask has, from the top, each of these and then its negation.
#define CHECK(T, suffix, ...)                                                       \
  do {                                                                              \
    int test_##suffix(T, long) __asm__("llvm.s390.tdc." #suffix);                   \
    static const T values[] = {__VA_ARGS__};                                        \
    for (int i = 0; i < 12; ++i) {                                                  \
      T value = values[i / 2];                                                      \
      *(volatile char*)&value |= i % 2 << 7;                                        \
      for (volatile int bit = 0; bit < 12; ++bit)                                   \
        if (test_##suffix(value, 0x800 >> bit) != (bit == i)) return 1;             \
      if (test_##suffix(value, 0x842) != (i == 0 || i == 5 || i == 10)) return 2;   \
      if (!__builtin_isnan(value) != (i < 8)) return 3;                             \
    }                                                                               \
  } while (0)

int main(void) {
  feclearexcept(FE_ALL_EXCEPT);
  CHECK(float, f32, 0, FLT_MIN, FLT_TRUE_MIN, __builtin_inff(), __builtin_nanf(""), __builtin_nansf(""));
  CHECK(double, f64, 0, DBL_MAX, DBL_TRUE_MIN, __builtin_inf(), __builtin_nan(""), __builtin_nans(""));
  CHECK(_Float16, f16, 0, __FLT16_MIN__, __FLT16_DENORM_MIN__, __builtin_inff16(), __builtin_nanf16(""),
        __builtin_nansf16(""));
  // C passes this type by its address, so only clang's own calls will do.
  static volatile long double wide[] = {LDBL_TRUE_MIN, -__builtin_infl(), __builtin_nansl("")};
  for (int i = 0; i < 3; ++i)
    if (!__builtin_isfinite(wide[i]) == (i == 0) || !__builtin_isinf(wide[i]) == (i == 1) ||
        !__builtin_isnan(wide[i]) == (i == 2))
      return 4;
  return fetestexcept(FE_ALL_EXCEPT) != 0;
}
