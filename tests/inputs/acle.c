// Prints what each of ACLE's intrinsics on packed and saturating words gives.
#include <arm_acle.h>
#include <stdio.h>

// clang-format off
#define OF_TWO(X) X(qadd) X(qsub) X(sxtab16) X(uxtab16) X(usad8) X(smuad) X(smuadx) X(smusd) X(smusdx) \
  X(smulbb) X(smulbt) X(smultb) X(smultt) X(smulwb) X(smulwt) \
  PACKED(X, s) PACKED(X, q) PACKED(X, sh) PACKED(X, u) PACKED(X, uq) PACKED(X, uh)
#define PACKED(X, kind) X(kind##add16) X(kind##asx) X(kind##sax) X(kind##sub16) X(kind##add8) X(kind##sub8)
#define OF_THREE(X) X(smlabb) X(smlabt) X(smlatb) X(smlatt) X(smlawb) X(smlawt) X(smlad) X(smladx) X(smlsd) X(smlsdx) \
  X(usada8) X(smlald) X(smlaldx) X(smlsld) X(smlsldx)
// clang-format on

__attribute__((noinline)) static void show(int a, int b, long long c) {
#define TWO(name) printf(#name " %x\n", __builtin_arm_##name(a, b));
#define THREE(name) printf(#name " %llx\n", (long long)__builtin_arm_##name(a, b, c));
  OF_TWO(TWO)
  OF_THREE(THREE)
  printf("%x %x %x %x\n", __ssat(a, 9), __usat(a, 9), __ssat16(a, 9), __usat16(a, 9));
  const unsigned difference = __usub8(a, b), greater = __sel(a, b);
  printf("%x %x %x %x\n", difference, greater, __sxtb16(a), __uxtb16(a));
}

int main(void) {
  unsigned seed = 1;
  for (int i = 0; i < 40; ++i, seed = seed * 1664525 + 1013904223)
    show(seed, seed * 0x9E3779B9 >> i % 8, seed * 77777LL);
  return 0;
}
