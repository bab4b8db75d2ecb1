// Registers, addresses and immediates, as machine.tess and address.tess describe them.
#pragma once

#include "targets/aarch64/description.h"

namespace tessera::aarch64 {

inline constexpr Reg kScratch = reg::x17, kFramePointer = reg::x29, kLink = reg::x30;

constexpr bool is_general(Reg reg) { return reg < reg::d0; }
constexpr bool is_vector(Reg reg) { return reg >= reg::q0; }
constexpr unsigned number_of(Reg reg) {
  return is_vector(reg) ? index_of(reg) - index_of(reg::q0) : index_of(reg) % 32;
}
constexpr Reg register_after(Reg first, unsigned count) { return static_cast<Reg>(index_of(first) + count); }

// Each register before q0 is one unit, numbered as the register is.
constexpr UnitMask unit(Reg reg) { return UnitMask{1} << index_of(reg); }
constexpr UnitMask units(Reg first, Reg last) { return (unit(last) << 1) - unit(first); }

inline Operand use(Reg reg) { return Operand::physical(reg); }
inline Operand def(Reg reg) { return Operand::physical(reg, Operand::kDef); }
inline Operand number(i64 value) { return Operand::immediate(value); }

// The places of an address's parts among its operands. A pair's address and a `place` have only the first two.
enum AddressPart : u8 { kBase, kDisplacement, kIndex, kMode };

constexpr u64 magnitude(i64 value) { return value < 0 ? 0 - static_cast<u64>(value) : value; }
constexpr bool is_addend(i64 value) { return magnitude(value) < 0x1000 || (magnitude(value) & ~u64{0xfff000}) == 0; }
constexpr bool is_scaled(i64 offset, i64 bytes) { return (offset & ~(0xfff * bytes)) == 0; }
constexpr bool is_displacement(i64 offset, i64 bytes) { return fits_signed(offset, 9) || is_scaled(offset, bytes); }

// The thirteen bits that stand for `value` in a logical instruction of this size, if any do.
std::optional<u32> encode_bitmask(u64 value, unsigned size);

// How to make a constant: one instruction for `first`, and then one for each 16 bits in which the constant differs.
struct ConstantPlan {
  u64 first;
  u32 opcode;  // all but the register and the size
};
ConstantPlan plan_constant(u64 value, unsigned size);

}  // namespace tessera::aarch64
