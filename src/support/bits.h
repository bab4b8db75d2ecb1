#pragma once

#include <bit>
#include <cstdint>

namespace tessera {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
#if defined(__SIZEOF_INT128__)
__extension__ using u128 = unsigned __int128;
__extension__ using i128 = __int128;
#elif defined(__clang__)
__extension__ using u128 = unsigned _BitInt(128);
__extension__ using i128 = _BitInt(128);
#else
#error On a 32-bit host, build Tessera with clang, since GCC has no 128-bit integers there.
#endif

constexpr u64 low_bits(unsigned count) { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }

// `bits` is at least 1.
constexpr i64 sign_extend(u64 value, unsigned bits) {
  return bits >= 64 ? static_cast<i64>(value) : static_cast<i64>(value << (64 - bits)) >> (64 - bits);
}

constexpr bool fits_signed(i64 value, unsigned bits) { return sign_extend(value, bits) == value; }
constexpr bool fits_unsigned(u64 value, unsigned bits) { return value <= low_bits(bits); }

// `align` is a power of two.
constexpr u64 align_up(u64 value, u64 align) { return (value + align - 1) & ~(align - 1); }

// The alignment of an address that lies `offset` bytes past one aligned to `align`.
constexpr u64 common_align(u64 align, u64 offset) { return u64{1} << std::countr_zero(align | offset); }

}  // namespace tessera
