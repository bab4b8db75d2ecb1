// The relocations of 32-bit ARM, whose addends lie in their fields.
#pragma once

#include <elf.h>

#include "object/architecture.h"

namespace tessera::arm {

// The C library's header has older names for some, and lacks those for the bytes of an address.
inline constexpr RelocType kThumbCall = R_ARM_THM_PC22, kThumbJump11 = R_ARM_THM_PC11, kThumbJump8 = R_ARM_THM_PC9,
                           kLiteral = R_ARM_PC13, kLowestByte = 132;
// These are Tessera's own, and never reach a file.
inline constexpr RelocType kThumbFloatLiteral = 256, kNearBranch = 257, kNearJump = 258, kFarJump = 259,
                           kNearLiteral = 260, kByteEntry = 261, kHalfEntry = 262;

// The higher half of a wide Thumb instruction comes first in memory.
constexpr u32 in_thumb_order(u32 word) { return std::rotl(word, 16); }

// The instruction or word with `amount` added to the field that the relocation is for.
u32 with_added(RelocType type, u32 word, i64 amount);

// The 16 bits of `movw` and `movt`, in their places.
constexpr u32 thumb_twelve(u32 bits) { return (bits >> 11 & 1) << 26 | (bits >> 8 & 7) << 12 | (bits & 0xff); }
constexpr u32 spread_half(u32 half, bool thumb) {
  return (half >> 12 & 15) << 16 | (thumb ? thumb_twelve(half) : half & 0xfff);
}

}  // namespace tessera::arm
