// Under strict floating point, NEON's intrinsics raise nothing for lanes that they do not have.
// flags: -ffp-model=strict
#include <arm_neon.h>
#include <fenv.h>

static volatile float32x4_t mixed = {2, 4, 0, __builtin_nansf("")};
static volatile float32x2_t result;
static volatile float scalar;

int main(void) {
  const float32x4_t all = mixed;
  const float32x2_t low = vget_low_f32(all);
  feclearexcept(FE_ALL_EXCEPT);
  result = vrecpe_f32(low);
  result = vmulx_f32(low, low);
  scalar = vrecpes_f32(vgetq_lane_f32(all, 0));
  if (fetestexcept(FE_ALL_EXCEPT) != 0) return 1;
  result = vrecpe_f32(vget_high_f32(all));
  return fetestexcept(FE_ALL_EXCEPT) != (FE_DIVBYZERO | FE_INVALID);
}
