// The intrinsics for the rounding mode agree with the C library, and arithmetic obeys them.
// flags: -frounding-math
// thumb1 left out: its library always rounds to nearest
#include <fenv.h>

int get_rounding(void) __asm__("llvm.get.rounding");
void set_rounding(int) __asm__("llvm.set.rounding");
void reset_environment(void) __asm__("llvm.reset.fpenv");

static volatile double one = 1;

int main(void) {
  const int modes[] = {FE_TOWARDZERO, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD};
  for (int mode = 0; mode < 4; ++mode) {
    set_rounding(mode);
    if (get_rounding() != mode || fegetround() != modes[mode]) return 1;
    if ((one + 0x1p-60 > 1) != (mode == 2) || (-one + 0x1p-60 > -1) != (mode == 0 || mode == 2)) return 2;
  }
  reset_environment();
  return get_rounding() != 1;
}
