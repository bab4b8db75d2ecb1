// flags: -mfpu=neon
// thumb1 left out: it has no NEON
#include <arm_neon.h>

static volatile int one = 1;

int main(void) {
  uint8_t bytes[64], copy[64];
  for (int i = 0; i < 64; ++i) bytes[i] = i * one;
  const uint8x16x4_t four = vld4q_u8(bytes);
  if (vgetq_lane_u8(four.val[1], 2) != 9 || vgetq_lane_u8(four.val[3], 15) != 63) return 1;
  const uint16x8x2_t two = vld2q_u16((const uint16_t*)bytes);
  vst2q_u16((uint16_t*)copy, ((uint16x8x2_t){two.val[1], two.val[0]}));
  vst1q_u8(copy + 33, vld1q_u8(bytes + 3));
  if (copy[0] != 2 || copy[31] != 29 || copy[33] != 3 || copy[48] != 18) return 2;
  const uint8x8_t low = vld1_u8(bytes + 1), ones = vdup_n_u8(255 * one);
  if (vget_lane_u8(vsli_n_u8(ones, low, 4), 1) != 0x2f || vget_lane_u8(vsri_n_u8(ones, low, 2), 7) != 0xc2) return 3;
  if (vgetq_lane_u16(vmull_u8(low, ones), 2) != 765 || vget_lane_u8(vpadd_u8(low, ones), 1) != 7) return 4;
  return vget_lane_s8(vmax_s8(vreinterpret_s8_u8(low), vreinterpret_s8_u8(ones)), 3) != 4;
}
