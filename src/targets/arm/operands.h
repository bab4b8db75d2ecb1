// Registers, addresses and immediates, as machine.tess and address.tess describe them.
#pragma once

#include <optional>

#include "targets/arm/description.h"

namespace tessera::arm {

constexpr Reg register_after(Reg first, unsigned count) { return static_cast<Reg>(index_of(first) + count); }
constexpr bool is_general(Reg reg) { return reg < reg::s0; }
constexpr bool is_low(Reg reg) { return reg < reg::r8; }
constexpr bool is_single(Reg reg) { return reg >= reg::s0 && reg < reg::d0; }
constexpr bool is_double(Reg reg) { return reg >= reg::d0 && reg < reg::q0; }
constexpr bool is_pair(Reg reg) { return reg >= reg::r0_r1; }
constexpr bool is_quad(Reg reg) { return reg >= reg::q0 && !is_pair(reg); }

// Of a pair or a quad, the number of its first half.
constexpr unsigned number_of(Reg reg) {
  if (reg < reg::q0) return index_of(reg) - index_of(is_general(reg) ? reg::r0 : is_single(reg) ? reg::s0 : reg::d0);
  return 2 * (index_of(reg) - index_of(is_pair(reg) ? reg::r0_r1 : reg::q0));
}

// Each general or single register is one unit, numbered as the register is. Those of d16 and up come next.
constexpr UnitMask unit(Reg reg) { return UnitMask{1} << index_of(reg); }
constexpr UnitMask units(Reg first, Reg last) { return (unit(last) << 1) - unit(first); }
inline constexpr UnitMask kUpperDoubles = UnitMask{0xffff} << index_of(reg::d0);
inline constexpr UnitMask kHighRegisters = units(reg::r8, reg::r12) | unit(reg::lr);

inline bool has(const FunctionInfo& info, Features features) { return (info.features & features) == features; }
inline bool is_thumb(const FunctionInfo& info) { return has(info, feature::thumb); }
inline bool is_thumb1(const FunctionInfo& info) { return has(info, feature::thumb1); }
constexpr Reg frame_pointer_for(Features features) {
  return (features & (feature::thumb | feature::frame_chain)) == feature::thumb ? reg::r7 : reg::r11;
}

inline Operand use(Reg reg) { return Operand::physical(reg); }
inline Operand def(Reg reg) { return Operand::physical(reg, Operand::kDef); }
inline Operand number(i64 value) { return Operand::immediate(value); }

// The places of an address's parts among its operands. An `offset` and a `place` have only the first two.
enum AddressPart : u8 { kBase, kDisplacement, kIndex, kShift };
inline constexpr i64 kSubtracted = 32;

enum ShiftKind : u8 { kLeft, kRight };
enum Condition : u8 { kEqual, kUnequal, kNegative = 4, kPositive, kAlways = 14 };

// What the last passes leave in an instruction's flags: whether it may change the processor's, whether its label is in
// reach of a narrow form, and its condition.
inline constexpr u8 kMayChangeFlags = 1, kIsNear = 4;  // Inst::kOrdered stays too
inline bool is_predicated(const Inst& inst) { return inst.flags >> 4 != 0; }
inline unsigned condition_of(const Inst& inst) { return is_predicated(inst) ? (inst.flags >> 4) - 1 : kAlways; }
inline void predicate(Inst& inst, unsigned condition) {
  inst.flags = (condition + 1) << 4 | (inst.flags & Inst::kOrdered);
}

inline bool is_float_literal(const Inst& inst) {
  return inst.opcode == VLDR_LITERAL_f32 || inst.opcode == VLDR_LITERAL_f64;
}
inline bool is_relative(const Inst& inst) { return inst.opcode == SYMBOL || inst.opcode == ENTRY; }
inline bool has_literal(const Inst& inst) {
  return inst.opcode == LITERAL || inst.opcode == NUMBER || is_relative(inst) || is_float_literal(inst);
}

// The twelve bits that stand for a modified immediate, if any do.
constexpr std::optional<u32> modified_immediate(u32 value, bool thumb) {
  const u32 byte = value & 0xff;
  if (value == byte) return value;
  if (!thumb) {
    for (int rotation = 2; rotation < 32; rotation += 2)
      if (std::rotl(value, rotation) <= 0xff) return rotation << 7 | std::rotl(value, rotation);
    return std::nullopt;
  }
  if (const int rotation = std::countl_zero(value) + 8; std::rotl(value, rotation) <= 0xff)
    return rotation << 7 | (std::rotl(value, rotation) & 0x7f);
  if (value == byte * 0x10001) return 0x100 | byte;
  if (value == (value & 0xff00) * 0x10001) return 0x200 | value >> 24;
  return value == byte * 0x1010101 ? std::optional(0x300 | byte) : std::nullopt;
}

// Whether one `add` or `sub` adds it.
constexpr bool is_addend(i64 value, bool thumb) {
  const u32 size = value < 0 ? -value : value;
  return (thumb && size < 4096) || modified_immediate(size, thumb);
}

// How a constant is made: by `mov` or `mvn` of a modified immediate, by `movw`, or by that and `movt`.
enum class Making : u8 { Move, Invert, Half, Halves };
constexpr Making making_of(u32 value, bool thumb) {
  if (modified_immediate(value, thumb)) return Making::Move;
  if (modified_immediate(~value, thumb)) return Making::Invert;
  return value <= 0xffff ? Making::Half : Making::Halves;
}

}  // namespace tessera::arm
