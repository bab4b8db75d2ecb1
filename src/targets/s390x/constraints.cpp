// What the constraints of inline assembly mean on s390x.
#include <fmt/core.h>

#include <charconv>

#include "targets/s390x/description.h"
#include "targets/s390x/lowering_hooks.h"

namespace tessera::s390x {
namespace {

AsmRegisters in_general_register(RegClassId reg_class, Reg fixed, Type type) {
  using namespace reg;
  static constexpr Reg kPairs[] = {r0, r1, r2, r3, r4, r5, r6, r7, r8, r9, r10, r11, r12, r13};
  if (type.total_bits() == 128 && fixed == Reg::None)
    return {reg_class, fixed, kI64, std::span(kPairs).subspan(reg_class == reg_class::base_gpr ? 2 : 0)};
  if (type.total_bits() == 128 && fixed < r14 && index_of(fixed) % 2 == 0)
    return {reg_class, Reg::None, kI64, std::span(kPairs).subspan(index_of(fixed), 2)};
  if (type.total_bits() > 64) return {};
  return {reg_class, fixed, Type::integer(std::max(std::bit_ceil(type.total_bits()), 8U))};
}

AsmRegisters in_float_register(std::optional<unsigned> number, Type type) {
  const unsigned bits = type.total_bits();
  const auto counted = [&](Reg first, unsigned index) { return number ? Reg(index_of(first) + index) : Reg::None; };
  const unsigned given = number.value_or(0);
  if (bits == 32 || bits == 64) return {reg_class::fpr, counted(reg::f0, given), Type::floating(bits)};
  if (bits != 128 || (given & 2) != 0) return {};
  return {reg_class::fpr_pair, counted(reg::q0, given / 4 * 2 + given % 2), kF128};
}

AsmRegisters in_vector_register(Reg fixed, Type type, Features features) {
  if ((features & feature::vector_unit) == 0 || type.total_bits() > 128) return {};
  const bool has_plain_lanes =
      type.bits() >= 8 && type.bits() <= 64 && std::has_single_bit(type.bits()) && !type.is_short_float();
  return {reg_class::vr, fixed, has_plain_lanes ? type.with_lanes(128 / type.bits()) : kI64.with_lanes(2)};
}

class Constraints final : public AsmHooks {
 public:
  Constraints() : AsmHooks({.other_clobbers = "fpc a# c# v#", .address_class = reg_class::base_gpr}) {}

  AsmRegisters registers(std::string_view code, Type type, Features features) const override;
  bool accepts(std::string_view code, i64 value, unsigned bits, Features features) const override;
  bool is_memory(std::string_view code) const override;
  std::string condition_text(std::string_view code, unsigned number) const override;
};

}  // namespace

AsmRegisters Constraints::registers(std::string_view code, Type type, Features features) const {
  if (code == "r" || code == "d") return in_general_register(reg_class::gpr, Reg::None, type);
  if (code == "a") return in_general_register(reg_class::base_gpr, Reg::None, type);
  if (code == "f") return in_float_register(std::nullopt, type);
  const bool is_scalar = !type.is_vector() && type.total_bits() <= 64;
  if (code == "v") return is_scalar ? AsmRegisters() : in_vector_register(Reg::None, type, features);
  unsigned number = 0;
  if (code.size() < 4 || code[0] != '{' || std::from_chars(&code[2], &code.back(), number).ptr != &code.back() ||
      number > (code[1] == 'v' ? 31 : 15))
    return {};
  if (code[1] == 'v' && (!is_scalar || number > 15))
    return in_vector_register(Reg(index_of(reg::v0) + number), type, features);
  if (code[1] == 'r') return in_general_register(reg_class::gpr, Reg(index_of(reg::r0) + number), type);
  // The first sixteen vector registers hold the float registers.
  if (code[1] == 'f' || code[1] == 'v') return in_float_register(number, type);
  return {};
}

bool Constraints::accepts(std::string_view code, i64 value, unsigned bits, Features /*features*/) const {
  const u64 magnitude = value & low_bits(bits);
  switch (code.size() == 1 ? code[0] : 0) {
    case 'I': return magnitude <= 255;
    case 'J': return magnitude <= 4095;
    case 'K': return fits_signed(value, 16);
    case 'L': return fits_signed(value, 20);
    case 'M': return magnitude == 0x7fffffff;
    default: return false;
  }
}

// Each allows a base register alone, which is all that an operand is ever given.
bool Constraints::is_memory(std::string_view code) const {
  return code == "Q" || code == "R" || code == "S" || code == "T";
}

std::string Constraints::condition_text(std::string_view code, unsigned number) const {
  if (code != "{@cc}") return {};
  return fmt::format("\n\tipm ${0}\n\tsrl ${0}, 28\n\tnill ${0}, 3", number);
}

const AsmHooks& asm_hooks() {
  static const Constraints hooks;
  return hooks;
}

}  // namespace tessera::s390x
