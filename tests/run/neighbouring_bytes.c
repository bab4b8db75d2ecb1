// Accesses to neighbouring bytes, which may be joined only where nothing can tell.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : exit(__LINE__))

APART uint32_t big16(const uint8_t* p) { return p[0] << 8 | p[1]; }
APART uint32_t big32(const uint8_t* p) { return (uint32_t)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]; }
APART uint32_t little24(const uint8_t* p) { return p[0] | p[1] << 8 | p[2] << 16; }
APART uint32_t mixed32(const uint8_t* p) { return (uint32_t)p[1] << 24 | p[0] << 16 | p[3] << 8 | p[2]; }
APART uint32_t with_gap(const uint8_t* p) { return p[0] << 16 | p[1]; }
APART uint32_t overlapping(const uint8_t* p) { return (p[0] << 8) + p[1] + (p[2] << 8); }
APART uint32_t signed_low(const int8_t* p) { return ((uint8_t)p[0] << 8) + p[1]; }
APART uint32_t across_store(const uint8_t* p, uint8_t* q) {
  uint32_t high = p[0];
  *q = 0x77;
  return high << 8 | p[1];
}

APART void put_big32(uint8_t* p, uint32_t x) { p[0] = x >> 24, p[1] = x >> 16, p[2] = x >> 8, p[3] = x; }
APART void put_backwards(uint8_t* p, uint64_t x) { p[3] = x >> 32, p[2] = x >> 24, p[1] = x >> 16, p[0] = x >> 8; }
APART void put_mixed32(uint8_t* p, uint32_t x) { p[0] = x >> 8, p[1] = x, p[2] = x >> 24, p[3] = x >> 16; }
APART void put_past_top(uint8_t* p, int16_t x) { p[0] = x >> 8, p[1] = x >> 15, p[2] = 1, p[3] = 0xFE; }
APART uint8_t across_load(uint8_t* p, const uint8_t* q) {
  p[0] = 5;
  uint8_t seen = *q;
  p[1] = 6;
  return seen;
}

int main(void) {
  uint8_t bytes[] = {0x81, 0x92, 0xA3, 0xB4};
  CHECK(big16(bytes + 1) == 0x92A3);
  CHECK(big32(bytes) == 0x8192A3B4);
  CHECK(little24(bytes) == 0xA39281);
  CHECK(mixed32(bytes) == 0x9281B4A3);
  CHECK(with_gap(bytes) == 0x810092);
  CHECK(overlapping(bytes) == 0x12492);
  CHECK(signed_low((const int8_t*)bytes) == 0x8092);
  CHECK(across_store(bytes, bytes) == 0x8192);

  put_big32(bytes, 0x01020304);
  CHECK(memcmp(bytes, "\1\2\3\4", 4) == 0);
  put_backwards(bytes, 0x0706050403020100);
  CHECK(memcmp(bytes, "\1\2\3\4", 4) == 0);
  put_mixed32(bytes, 0x01020304);
  CHECK(memcmp(bytes, "\3\4\1\2", 4) == 0);
  put_past_top(bytes, -0x7F00);
  CHECK(memcmp(bytes, "\x81\xFF\1\xFE", 4) == 0);
  CHECK(across_load(bytes, bytes) == 5);
  CHECK(across_load(bytes + 2, bytes + 3) == 0xFE);
  CHECK(memcmp(bytes, "\5\6\5\6", 4) == 0);
  return 0;
}
