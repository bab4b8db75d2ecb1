// The NEON intrinsics that have no instruction of their own here, lane by lane against plain C.
#include <arm_neon.h>
#include <stdlib.h>

#define EACH(count, condition) \
  for (int i = 0; i < count; ++i) ((condition) ? (void)0 : abort())

static uint8_t bytes[64], copy[64];
static volatile int step = 37;

int main(void) {
  for (int i = 0; i < 64; ++i) bytes[i] = i * step;

  const uint16x8x2_t two = vld2q_u16((uint16_t*)bytes);
  const uint8x8x3_t three = vld3_u8(bytes);
  const uint8x16x4_t four = vld4q_u8(bytes);
  EACH(8, two.val[1][i] == (bytes[4 * i + 2] | bytes[4 * i + 3] << 8) && three.val[2][i] == bytes[3 * i + 2]);
  EACH(16, four.val[0][i] == bytes[4 * i] && four.val[3][i] == bytes[4 * i + 3]);
  vst3_u8(copy, three);
  EACH(64, copy[i] == (i < 24 ? bytes[i] : 0));
  vst2q_u16((uint16_t*)(copy + 32), two);
  EACH(32, copy[32 + i] == bytes[i]);
  vst4q_u8(copy, four);
  EACH(64, copy[i] == bytes[i]);

  const uint8x16_t a = four.val[1], b = four.val[2];
  const int8x16_t s = (int8x16_t)a, t = (int8x16_t)b;
  EACH(16, vsriq_n_u8(a, b, 3)[i] == (a[i] & 0xe0 | b[i] >> 3) && vsriq_n_u8(a, b, 8)[i] == a[i]);
  EACH(16, vsliq_n_u8(a, b, 3)[i] == (uint8_t)(a[i] & 7 | b[i] << 3));
  EACH(8, vmull_u8(vget_low_u8(a), vget_high_u8(b))[i] == a[i] * b[8 + i]);
  EACH(8, vmull_s8(vget_low_s8(s), vget_low_s8(t))[i] == s[i] * t[i]);
  EACH(8, vpaddq_u8(a, b)[8 + i] == (uint8_t)(b[2 * i] + b[2 * i + 1]));
  EACH(16, vmaxq_u8(a, b)[i] == (a[i] > b[i] ? a[i] : b[i]) && vminq_s8(s, t)[i] == (s[i] < t[i] ? s[i] : t[i]));
  EACH(16, vabsq_s8(s)[i] == (int8_t)abs(s[i]));
  return 0;
}
