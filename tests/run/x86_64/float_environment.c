// The rounding mode and the environment reach both the x87 unit and SSE, and strict arithmetic keeps its place.
// flags: -ffp-model=strict
#include <fenv.h>
#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())
void reset_environment(void) __asm__("llvm.reset.fpenv");
void reset_mode(void) __asm__("llvm.reset.fpmode");
unsigned get_mode(void) __asm__("llvm.get.fpmode.i32");
void set_mode(unsigned) __asm__("llvm.set.fpmode.i32");

static volatile double one = 1, not_a_number = __builtin_nan("");
static volatile long double tie = 2.5L;

static void rounding(void) {
  const int modes[] = {FE_TOWARDZERO, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};
  const double x = one;
  for (int mode = 0; mode < 4; ++mode) {
    __builtin_set_flt_rounds(mode);
    REQUIRE(__builtin_flt_rounds() == mode && fegetround() == modes[mode]);
    REQUIRE((x + 0x1p-60 > 1) == (mode == 2));
    REQUIRE((x - 0x1p-60 < 1) == (mode == 0 || mode == 3));
    REQUIRE(__builtin_lrintl(-tie) == (mode == 3 ? -3 : -2));
    REQUIRE((long)tie == 2 && __builtin_flt_rounds() == mode);
  }
  reset_environment();
  REQUIRE(__builtin_flt_rounds() == 1 && x - 0x1p-60 == 1);
}

static void modes(void) {
  fesetround(FE_UPWARD);
  const unsigned upward = get_mode();
  reset_mode();
  REQUIRE(fegetround() == FE_TONEAREST);
  set_mode(upward);
  REQUIRE(fegetround() == FE_UPWARD);
  reset_mode();
}

static void exceptions(void) {
  feclearexcept(FE_ALL_EXCEPT);
  REQUIRE(!__builtin_isless(one, not_a_number) && !fetestexcept(FE_INVALID));
  REQUIRE(!(one < not_a_number) && fetestexcept(FE_INVALID));
  (void)(one / 0);
  REQUIRE(fetestexcept(FE_DIVBYZERO));
}

int main(void) {
  rounding();
  modes();
  exceptions();
  return 0;
}
