// What the constraints of inline assembly mean on ARM.
#include <charconv>

#include "targets/arm/lowering_hooks.h"

namespace tessera::arm {
namespace {

AsmRegisters in_general_register(RegClassId reg_class, Reg fixed, Type type) {
  if (type.total_bits() <= 32) return {reg_class, fixed, Type::integer(std::max(std::bit_ceil(type.total_bits()), 8U))};
  const bool starts_pair = fixed == Reg::None || (number_of(fixed) % 2 == 0 && fixed < reg::r12);
  if (type.total_bits() > 64 || !starts_pair || reg_class != reg_class::gpr) return {};
  return {reg_class::pair, fixed == Reg::None ? fixed : register_after(reg::r0_r1, number_of(fixed) / 2), kI64};
}

// The classes are for a single, a double and a quad.
AsmRegisters in_float_register(std::array<RegClassId, 3> classes, Reg fixed, Type type, Features features) {
  const unsigned bits = fixed == Reg::None ? type.total_bits() : is_single(fixed) ? 32 : is_double(fixed) ? 64 : 128;
  const bool is_upper = fixed != Reg::None && bits > 32 && fixed >= (bits == 64 ? reg::d16 : reg::q8);
  const Features needs = feature::fpregs | (type.total_bits() > 64 ? feature::neon : 0) | (is_upper ? feature::d32 : 0);
  if (type.total_bits() > bits || bits > 128 || (needs & ~features) != 0) return {};
  if (bits <= 64) return {classes[bits <= 32 ? 0 : 1], fixed, bits <= 32 ? kF32 : kF64};
  const bool is_legal = type.total_bits() == 128 && type.lanes() > 1 && type.bits() >= (type.is_float() ? 32 : 8);
  return {classes[2], fixed, is_legal ? type : kI64.with_lanes(2)};
}

constexpr std::array<RegClassId, 3> kAnyFloat = {reg_class::spr, reg_class::dpr, reg_class::qpr};

AsmRegisters in_named_register(std::string_view name, Type type, Features features) {
  constexpr std::pair<std::string_view, Reg> kAliases[] = {
      {"a1", reg::r0}, {"a2", reg::r1},  {"a3", reg::r2},  {"a4", reg::r3},  {"v1", reg::r4},  {"v2", reg::r5},
      {"v3", reg::r6}, {"v4", reg::r7},  {"v5", reg::r8},  {"v6", reg::r9},  {"v7", reg::r10}, {"v8", reg::r11},
      {"sb", reg::r9}, {"sl", reg::r10}, {"fp", reg::r11}, {"ip", reg::r12}, {"lr", reg::lr}};
  for (const auto& [alias, reg] : kAliases)
    if (name == alias) return in_general_register(reg_class::gpr, reg, type);
  unsigned number = 0;
  if (name.size() < 2 || std::from_chars(name.begin() + 1, name.end(), number).ptr != name.end()) return {};
  if (name[0] == 'r' && (number <= 12 || number == 14))
    return in_general_register(reg_class::gpr, register_after(reg::r0, number), type);
  const Reg first = name[0] == 's' ? reg::s0 : name[0] == 'd' ? reg::d0 : name[0] == 'q' ? reg::q0 : Reg::None;
  if (first == Reg::None || number >= (first == reg::q0 ? 16 : 32)) return {};
  return in_float_register(kAnyFloat, register_after(first, number), type, features);
}

bool suits_thumb1(char code, i32 value) {
  const auto is_between = [&](i32 least, i32 greatest, i32 step = 1) {
    return value >= least && value <= greatest && value % step == 0;
  };
  switch (code) {
    case 'I': return is_between(0, 255);
    case 'J': return is_between(-255, -1);
    case 'K': return value != 0 && static_cast<u32>(value) >> std::countr_zero<u32>(value) <= 255;
    case 'L': return is_between(-7, 7);
    case 'M': return is_between(0, 1020, 4);
    case 'N': return is_between(0, 31);
    case 'O': return is_between(-508, 508, 4);
    default: return false;
  }
}

class Constraints final : public AsmHooks {
 public:
  Constraints()
      : AsmHooks({.other_clobbers = "cpsr apsr apsr_nzcv fpscr fpscr_nzcv fpexc vpr p0 sp pc r13 r15 s# d# q#"}) {}

  AsmRegisters registers(std::string_view code, Type type, Features features) const override;
  bool accepts(std::string_view code, i64 value, unsigned bits, Features features) const override;
  bool is_memory(std::string_view code) const override { return code == "Q" || code.starts_with('U'); }
};

}  // namespace

AsmRegisters Constraints::registers(std::string_view code, Type type, Features features) const {
  using namespace reg_class;
  if (code.starts_with('{')) return in_named_register(code.substr(1, code.size() - 2), type, features);
  const bool thumb = (features & feature::thumb) != 0;
  switch (code.size() == 1 ? code[0] : 0) {
    case 'r': return in_general_register(gpr, Reg::None, type);
    case 'l': return in_general_register(thumb ? low_gpr : gpr, Reg::None, type);
    case 'h':
      if ((features & feature::thumb1) != 0) return in_general_register(gpr, reg::r12, type);
      return thumb ? in_general_register(high_gpr, Reg::None, type) : AsmRegisters{};
    case 'w': return in_float_register(kAnyFloat, Reg::None, type, features);
    case 't': return in_float_register({spr, low_dpr, low_qpr}, Reg::None, type, features);
    case 'x': return in_float_register({lowest_spr, lowest_dpr, lowest_qpr}, Reg::None, type, features);
    default: return {};
  }
}

bool Constraints::accepts(std::string_view code, i64 value, unsigned /*bits*/, Features features) const {
  if (!fits_signed(value, 32) && !fits_unsigned(value, 32)) return false;
  if ((features & feature::thumb1) != 0) return suits_thumb1(code.size() == 1 ? code[0] : 0, static_cast<i32>(value));
  const auto is_modified = [&](u32 bits) {
    return modified_immediate(bits, (features & feature::thumb) != 0).has_value();
  };
  switch (code.size() == 1 ? code[0] : 0) {
    case 'I': return is_modified(value);
    case 'J': return std::abs(value) < 4096;
    case 'K': return is_modified(~value);
    case 'L': return is_modified(-value);
    case 'M': return (value >= 0 && value <= 32) || std::has_single_bit<u32>(value);
    case 'j': return fits_unsigned(value, 16);
    default: return false;
  }
}

const AsmHooks& asm_hooks() {
  static const Constraints hooks;
  return hooks;
}

}  // namespace tessera::arm
