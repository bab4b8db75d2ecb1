// The compressed form of an instruction. Where there are two, the choice is that of GNU as.
#include "targets/riscv/encoder.h"

namespace tessera::riscv {
namespace {

constexpr u32 kStack = 2;
constexpr u32 kNone = ~0U;  // in the place of a compressed form

constexpr u32 only_if(bool holds, u32 half) { return holds ? half : kNone; }

// x8 to x15, and f8 to f15.
constexpr bool is_short(u32 number) { return number - 8 < 8; }
constexpr u32 six_bits(i32 value) { return place_bits(value, 5, 5, 12) | place_bits(value, 4, 0, 2); }

struct Fields {
  explicit Fields(u32 word)
      : d(word >> 7 & 31), a(word >> 15 & 31), b(word >> 20 & 31), c(static_cast<i32>(word) >> 20) {}
  u32 d, a, b;
  i32 c;
};

u32 compress_sum(Fields f) {
  if (f.d == 0) return only_if(f.a == 0 && f.c == 0, 0x0001);
  if (f.a == kStack && is_short(f.d) && f.c != 0 && (f.c & ~0x3fc) == 0)
    return place_bits(f.c, 5, 4, 11) | place_bits(f.c, 9, 6, 7) | place_bits(f.c, 2, 2, 6) | place_bits(f.c, 3, 3, 5) |
           (f.d - 8) << 2;
  if (f.a == 0 && fits_signed(f.c, 6)) return 0x4001 | f.d << 7 | six_bits(f.c);
  if (f.c == 0) return 0x8002 | f.d << 7 | f.a << 2;
  if (f.d == f.a && fits_signed(f.c, 6)) return 0x0001 | f.d << 7 | six_bits(f.c);
  if (f.d != kStack || f.a != kStack || f.c % 16 != 0 || !fits_signed(f.c, 10)) return kNone;
  return 0x6101 | place_bits(f.c, 9, 9, 12) | place_bits(f.c, 4, 4, 6) | place_bits(f.c, 6, 6, 5) |
         place_bits(f.c, 8, 7, 3) | place_bits(f.c, 5, 5, 2);
}

// `kind` is the top three bits of the compressed form: 1 for a double, 2 for a word, 3 for 64 bits, and 4 more to
// store.
u32 compress_access(u32 kind, u32 value, u32 base, i32 offset) {
  const bool is_word = kind % 4 == 2, stores = kind > 4;
  const u32 units = is_word ? 4 : 8;
  if (offset < 0 || offset % units != 0) return kNone;
  // The offset's top bits take the place of the low ones, which are zero.
  const u32 folded = (offset & 63) | offset >> 6;
  if (base == kStack && offset / units < 64) {
    if (stores) return kind << 13 | folded << 7 | value << 2 | 2;
    if (value != 0 || kind == 1) return kind << 13 | six_bits(static_cast<i32>(folded)) | value << 7 | 2;
  }
  if (!is_short(base) || !is_short(value) || offset / units >= 32) return kNone;
  return kind << 13 | place_bits(offset, 5, 3, 10) | (base - 8) << 7 | ((offset & 4) >> 1 | offset >> 6) << 5 |
         (value - 8) << 2;
}

u32 compress_pair(u32 opcode, Fields f, bool commutes) {
  if (commutes && f.d == f.b) std::swap(f.a, f.b);
  if (f.d != f.a || !is_short(f.d) || !is_short(f.b)) return kNone;
  return opcode | (f.d - 8) << 7 | (f.b - 8) << 2;
}

u32 compress_registers(u32 word, Fields f) {
  switch (word & 0xFE00707F) {
    case 0x00000033:
      if (f.d == f.b) std::swap(f.a, f.b);
      return only_if(f.d == f.a && f.d != 0 && f.b != 0, 0x9002 | f.d << 7 | f.b << 2);
    case 0x40000033: return compress_pair(0x8C01, f, false);
    case 0x00004033: return compress_pair(0x8C21, f, true);
    case 0x00006033: return compress_pair(0x8C41, f, true);
    case 0x00007033: return compress_pair(0x8C61, f, true);
    case 0x4000003B: return compress_pair(0x9C01, f, false);
    case 0x0000003B: return compress_pair(0x9C21, f, true);
    default: return kNone;
  }
}

u32 compress_any(u32 word, Features features) {
  const Fields f(word);
  const bool is_short_update = f.d == f.a && is_short(f.d), has_doubles = (features & feature::compressed_doubles) != 0;
  const i32 stored_at = (f.c & ~31) | static_cast<i32>(f.d), upper = static_cast<i32>(word) >> 12;
  if ((word & 0x7F) == 0x37)
    return only_if(f.d != kStack && upper != 0 && fits_signed(upper, 6), 0x6001 | f.d << 7 | six_bits(upper));
  switch (word & 0x707F) {
    case 0x0013: return compress_sum(f);
    case 0x001B: return only_if(f.d == f.a && fits_signed(f.c, 6), 0x2001 | f.d << 7 | six_bits(f.c));
    case 0x1013: return only_if(f.d == f.a && f.c > 0 && f.c < 64, 0x0002 | f.d << 7 | six_bits(f.c));
    case 0x5013:
      return only_if(is_short_update && (f.c & ~0x43f) == 0 && (f.c & 63) != 0,
                     0x8001 | (f.c & 0x400) | (f.d - 8) << 7 | six_bits(f.c));
    case 0x7013: return only_if(is_short_update && fits_signed(f.c, 6), 0x8801 | (f.d - 8) << 7 | six_bits(f.c));
    case 0x2003: return compress_access(2, f.d, f.a, f.c);
    case 0x3003: return compress_access(3, f.d, f.a, f.c);
    case 0x2023: return compress_access(6, f.b, f.a, stored_at);
    case 0x3023: return compress_access(7, f.b, f.a, stored_at);
    case 0x3007: return has_doubles ? compress_access(1, f.d, f.a, f.c) : kNone;
    case 0x3027: return has_doubles ? compress_access(5, f.b, f.a, stored_at) : kNone;
    case 0x0063:
    case 0x1063: return only_if(is_short(f.a) && f.b == 0, 0xC001 | (word & 0x1000) << 1 | (f.a - 8) << 7);
    case 0x0067: return only_if(f.d <= 1 && f.c == 0, 0x8002 | f.d << 12 | f.a << 7);
    case 0x0073: return only_if(word == 0x00100073, 0x9002);
    case 0x1073: return only_if(word == 0xC0001073, 0);
    default: return compress_registers(word, f);
  }
}

}  // namespace

u32 shortest(u32 word, Features features) {
  const u32 half = (features & feature::compressed) != 0 ? compress_any(word, features) : kNone;
  return half != kNone ? half : word;
}

}  // namespace tessera::riscv
