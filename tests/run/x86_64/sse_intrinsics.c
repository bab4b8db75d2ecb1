// The intrinsics of SSE and SSE2 give what scalar code gives.
#include <emmintrin.h>
#include <stdint.h>
#include <stdio.h>

typedef union {
  __m128i whole;
  __m128 floats;
  __m128d doubles;
  int8_t s8[16];
  uint8_t u8[16];
  int16_t s16[8];
  uint16_t u16[8];
  int32_t s32[4];
  uint32_t u32[4];
  uint64_t u64[2];
  float f32[4];
  double f64[2];
} Lanes;

static volatile Lanes a, b, x, y, p, q, result;
static volatile int count;
static int failures;

#define EXPECT(condition) ((condition) ? 0 : (printf("%s\n", #condition), ++failures))
#define CHECK(as, call, lanes, wanted)                                          \
  do {                                                                          \
    result.as = call;                                                           \
    for (int i = 0; i < (int)(16 / sizeof *result.lanes); ++i)                  \
      if (result.lanes[i] != (wanted)) printf("%s, lane %d\n", #call, i), ++failures; \
  } while (0)

static int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

static unsigned gaps(int first) {
  unsigned sum = 0;
  for (int i = first; i < first + 8; ++i) sum += a.u8[i] > b.u8[i] ? a.u8[i] - b.u8[i] : b.u8[i] - a.u8[i];
  return sum;
}

static void integers(void) {
  CHECK(whole, _mm_packs_epi32(a.whole, b.whole), s16, clamp(i < 4 ? a.s32[i] : b.s32[i - 4], -32768, 32767));
  CHECK(whole, _mm_packs_epi16(a.whole, b.whole), s8, clamp(i < 8 ? a.s16[i] : b.s16[i - 8], -128, 127));
  CHECK(whole, _mm_packus_epi16(a.whole, b.whole), u8, clamp(i < 8 ? a.s16[i] : b.s16[i - 8], 0, 255));
  CHECK(whole, _mm_mulhi_epi16(a.whole, b.whole), s16, a.s16[i] * b.s16[i] >> 16);
  CHECK(whole, _mm_mulhi_epu16(a.whole, b.whole), u16, (uint32_t)a.u16[i] * b.u16[i] >> 16);
  CHECK(whole, _mm_mul_epu32(a.whole, b.whole), u64, (uint64_t)a.u32[2 * i] * b.u32[2 * i]);
  CHECK(whole, _mm_madd_epi16(a.whole, b.whole), s32, a.s16[2 * i] * b.s16[2 * i] + a.s16[2 * i + 1] * b.s16[2 * i + 1]);
  CHECK(whole, _mm_avg_epu8(a.whole, b.whole), u8, (a.u8[i] + b.u8[i] + 1) / 2);
  CHECK(whole, _mm_avg_epu16(a.whole, b.whole), u16, (a.u16[i] + b.u16[i] + 1) / 2);
  CHECK(whole, _mm_sad_epu8(a.whole, b.whole), u64, gaps(8 * i));
  CHECK(whole, _mm_adds_epi8(a.whole, b.whole), s8, clamp(a.s8[i] + b.s8[i], -128, 127));
  CHECK(whole, _mm_subs_epu16(a.whole, b.whole), u16, clamp(a.u16[i] - b.u16[i], 0, 65535));
  int signs = 0;
  for (int i = 0; i < 16; ++i) signs |= (a.s8[i] < 0) << i;
  EXPECT(_mm_movemask_epi8(a.whole) == signs);
  for (count = 3; count < 400; count *= 5) {
    CHECK(whole, _mm_slli_epi16(a.whole, count), u16, count < 16 ? (uint16_t)(a.u16[i] << count) : 0);
    CHECK(whole, _mm_srli_epi64(a.whole, count), u64, count < 64 ? a.u64[i] >> count : 0);
    CHECK(whole, _mm_sra_epi32(a.whole, _mm_cvtsi32_si128(count)), s32, a.s32[i] >> (count < 32 ? count : 31));
  }
}

static void floats(void) {
  CHECK(floats, _mm_min_ps(x.floats, y.floats), f32, x.f32[i] < y.f32[i] ? x.f32[i] : y.f32[i]);
  CHECK(floats, _mm_max_ss(x.floats, y.floats), f32, i > 0 || x.f32[i] > y.f32[i] ? x.f32[i] : y.f32[i]);
  CHECK(doubles, _mm_max_pd(p.doubles, q.doubles), f64, p.f64[i] > q.f64[i] ? p.f64[i] : q.f64[i]);
  CHECK(floats, _mm_cmplt_ss(x.floats, y.floats), s32, i == 0 ? -1 : x.s32[i]);
  CHECK(whole, _mm_cvttps_epi32(x.floats), s32, i == 3 ? INT32_MIN : (int32_t)x.f32[i]);
  CHECK(whole, _mm_cvtpd_epi32(p.doubles), s32, i == 0 ? 4 : i == 1 ? -2 : 0);
  CHECK(floats, _mm_cvtpd_ps(p.doubles), f32, i < 2 ? (float)p.f64[i] : 0);
  EXPECT(_mm_cvtss_si32(x.floats) == 2 && _mm_cvttsd_si64(p.doubles) == 3);
  EXPECT(_mm_movemask_ps(x.floats) == 2 && _mm_movemask_pd(p.doubles) == 2);
  EXPECT(_mm_comilt_ss(x.floats, y.floats) == 1 && _mm_ucomige_sd(q.doubles, p.doubles) == 0);
  result.floats = _mm_rsqrt_ps(y.floats);
  EXPECT(result.f32[0] > 0.499f && result.f32[0] < 0.501f);
}

int main(void) {
  for (int i = 0; i < 16; ++i) a.u8[i] = i * 73 + 200, b.u8[i] = i % 4 == 0 ? i * 29 : 0;
  x.floats = _mm_setr_ps(1.75f, -2.5f, 9, 1e20f), y.floats = _mm_setr_ps(4, 1, 3, 7);
  p.doubles = _mm_setr_pd(3.5, -2.5), q.doubles = _mm_setr_pd(1, 6);
  integers();
  _mm_pause(), _mm_lfence(), _mm_mfence(), _mm_sfence(), _mm_clflush(&failures);
  floats();
  return failures != 0;
}
