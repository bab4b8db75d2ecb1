// What the constraints of inline assembly mean on AArch64.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "targets/aarch64/lowering_hooks.h"

namespace tessera::aarch64 {
namespace {

AsmRegisters in_general_register(Reg fixed, Type type) {
  if (type.total_bits() > 64 || fixed == kScratch) return {};
  return {reg_class::gpr, fixed, Type::integer(std::max(std::bit_ceil(type.total_bits()), 8U))};
}

// For up to 64 bits, and for more.
using VectorClasses = std::array<RegClassId, 2>;
constexpr VectorClasses kAnyVector = {reg_class::fpr, reg_class::vr};

AsmRegisters in_vector_register(std::optional<unsigned> number, Type type, VectorClasses classes) {
  const unsigned bits = type.total_bits();
  const auto fixed = [&](Reg first) { return number ? register_after(first, *number) : Reg::None; };
  if (bits <= 64) return {classes[0], fixed(reg::d0), bits <= 32 ? kF32 : kF64};
  if (bits > 128) return {};
  const bool is_legal =
      bits == 128 && (type.is_float() ? type.bits() >= 32 : type.bits() >= 8 && type.bits() <= 64) && type.lanes() != 1;
  return {classes[1], fixed(reg::q0), is_legal ? type : kI64.with_lanes(2)};
}

AsmRegisters in_named_register(std::string_view name, Type type) {
  if (name == "fp" || name == "lr") return in_general_register(name == "fp" ? kFramePointer : kLink, type);
  unsigned number = 0;
  if (name.size() < 2 || std::from_chars(name.begin() + 1, name.end(), number).ptr != name.end() || number > 31)
    return {};
  const auto is_one_of = [&](std::string_view letters) { return letters.find(name[0]) != std::string_view::npos; };
  if (is_one_of("xwr") && number != 31) return in_general_register(register_after(reg::x0, number), type);
  return is_one_of("vqdshbz") ? in_vector_register(number, type, kAnyVector) : AsmRegisters{};
}

class Constraints final : public AsmHooks {
 public:
  Constraints()
      : AsmHooks({.other_clobbers =
                      "nzcv fpcr fpmr ffr vg za zt0 sp wsp xzr wzr x17 w17 r17 x31 w31 r31 p# pn# v# q# d# s# h# b#"}) {
  }

  AsmRegisters registers(std::string_view code, Type type, Features features) const override;
  bool accepts(std::string_view code, i64 value, unsigned bits, Features features) const override;
  bool is_memory(std::string_view code) const override { return code == "Q"; }
  bool is_symbol(std::string_view code) const override { return code == "S"; }
  std::string condition_text(std::string_view code, unsigned number) const override;
};

}  // namespace

AsmRegisters Constraints::registers(std::string_view code, Type type, Features features) const {
  const bool has_vectors = (features & feature::neon) != 0;
  if (code.starts_with('{')) {
    const AsmRegisters named = in_named_register(code.substr(1, code.size() - 2), type);
    return has_vectors || named.reg_class == reg_class::gpr ? named : AsmRegisters();
  }
  if (code == "r") return in_general_register(Reg::None, type);
  if (!has_vectors) return {};
  if (code == "w") return in_vector_register(std::nullopt, type, kAnyVector);
  if (code == "x") return in_vector_register(std::nullopt, type, {reg_class::low_fpr, reg_class::low_vr});
  if (code == "y") return in_vector_register(std::nullopt, type, {reg_class::lowest_fpr, reg_class::lowest_vr});
  return {};
}

bool Constraints::accepts(std::string_view code, i64 value, unsigned /*bits*/, Features /*features*/) const {
  const bool is_word = fits_signed(value, 32) || fits_unsigned(value, 32);
  const auto takes_one_move = [](u64 bits, unsigned size) { return plan_constant(bits, size).first == bits; };
  switch (code.size() == 1 ? code[0] : 0) {
    case 'I': return value >= 0 && is_addend(value);
    case 'J': return value <= 0 && is_addend(value);
    case 'K': return is_word && encode_bitmask(value, 32);
    case 'L': return encode_bitmask(value, 64).has_value();
    case 'M': return is_word && takes_one_move(value & low_bits(32), 32);
    case 'N': return takes_one_move(value, 64);
    case 'Y':
    case 'Z':
    case 'z': return value == 0;
    default: return false;
  }
}

std::string Constraints::condition_text(std::string_view code, unsigned number) const {
  if (!code.starts_with("{@cc")) return {};
  return fmt::format("\n\tcset ${{{}:w}}, {}", number, code.substr(4, code.size() - 5));
}

const AsmHooks& asm_hooks() {
  static const Constraints hooks;
  return hooks;
}

}  // namespace tessera::aarch64
