#include "targets/aarch64/operands.h"

namespace tessera::aarch64 {
namespace {

constexpr u32 kMoveZero = 0x52800000, kMoveNot = 0x12800000, kOrWithZero = 0x320003E0;
constexpr u64 kHalfword = 0xffff;

// The order of preference is the assembler's, so that `mov` in text gives the same bytes.
std::optional<u32> in_one_instruction(u64 value, unsigned size) {
  for (const u32 opcode : {kMoveZero, kMoveNot}) {
    const u64 bits = opcode == kMoveZero ? value : ~value & low_bits(size);
    const unsigned halfword = bits == 0 ? 0 : std::countr_zero(bits) / 16;
    if (bits >> 16 * halfword <= kHalfword) return opcode | halfword << 21 | bits >> 16 * halfword << 5;
  }
  const std::optional<u32> mask = encode_bitmask(value, size);
  return mask ? std::optional(kOrWithZero | *mask << 10) : std::nullopt;
}

unsigned differing_halfwords(u64 a, u64 b) {
  unsigned count = 0;
  for (u64 rest = a ^ b; rest != 0; rest >>= 16) count += (rest & kHalfword) != 0 ? 1 : 0;
  return count;
}

}  // namespace

std::optional<u32> encode_bitmask(u64 value, unsigned size) {
  if (size == 32) value = (value & low_bits(32)) * 0x100000001;
  const u64 rises = value & ~std::rotl(value, 1);
  if (rises == 0) return std::nullopt;
  const int start = std::countr_zero(rises);
  const u64 later = rises & (rises - 1);
  const int period = later == 0 ? 64 : std::countr_zero(later) - start;
  if (std::rotl(value, period) != value) return std::nullopt;
  const u32 ones = std::countr_one(std::rotr(value, start));
  return (period == 64 ? 1U << 12 : 0) | (-start & (period - 1)) << 6 | (-2 * period & 0x3f) | (ones - 1);
}

ConstantPlan plan_constant(u64 value, unsigned size) {
  if (const std::optional<u32> opcode = in_one_instruction(value, size)) return {value, *opcode};
  ConstantPlan best{};
  unsigned least = 4;
  const auto consider = [&](u64 first) {
    first &= low_bits(size);
    if (differing_halfwords(first, value) >= least) return;
    if (const std::optional<u32> opcode = in_one_instruction(first, size)) {
      best = {first, *opcode};
      least = differing_halfwords(first, value);
    }
  };
  for (unsigned at = 0; at < size; at += 16) {
    const u64 field = kHalfword << at;
    for (const u64 first : {value & field, value | ~field, value & ~field, value | field,
                            (value & ~field) | (std::rotl(value, 32) & field)})
      consider(first);
  }
  return best;
}

}  // namespace tessera::aarch64
