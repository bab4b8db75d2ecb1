// What the constraints of inline assembly mean on x86.
#include <fmt/core.h>

#include <algorithm>

#include "targets/x86/encoder.h"
#include "targets/x86/lowering_hooks.h"
#include "targets/x86/target.h"

namespace tessera::TESSERA_MODE {
namespace {

Reg register_named(std::string_view name) {
  constexpr std::pair<std::string_view, Reg> kHighBytes[] = {
      {"ah", reg::rax}, {"bh", reg::rbx}, {"ch", reg::rcx}, {"dh", reg::rdx}};
  for (const auto& [text, reg] : kHighBytes)
    if (text == name) return reg;
  const bool is_vector = name.size() > 3 && name.substr(1, 2) == "mm";  // ymm and zmm hold xmm
  for (unsigned number = 0; number <= index_of(reg::xmm15); ++number) {
    for (const unsigned bytes : {1, 2, 4, 8}) {
      std::string text;
      print_register(static_cast<Reg>(number), bytes, text);
      if (is_vector ? text.substr(1) == name.substr(1) : text == name) return static_cast<Reg>(number);
    }
  }
  return Reg::None;
}

AsmRegisters in_pair(Reg fixed, Type type) {
  return type.total_bits() <= 64 ? AsmRegisters{target().pair_class, fixed, kI64} : AsmRegisters();
}

// The upper word is in the next of these.
AsmRegisters in_two_registers(Reg low, Type type) {
  static constexpr Reg kOrder[] = {reg::rax, reg::rdx, reg::rcx, reg::rbx, reg::rsi, reg::rdi, reg::rbp};
  const Reg* found = std::ranges::find(kOrder, low);
  if (type.total_bits() > 2 * kPointer.bits() || std::end(kOrder) - found < 2) return {};
  return {reg_class::gpr, Reg::None, kPointer, {found, 2}};
}

AsmRegisters in_integer_register(RegClassId reg_class, Reg fixed, Type type) {
  if (type.total_bits() > kPointer.bits())
    return fixed == Reg::None ? in_pair(Reg::None, type) : in_two_registers(fixed, type);
  if (!kLongMode && type.total_bits() <= 8 && fixed == Reg::None) reg_class = reg_class::abcd;
  return {reg_class, fixed, Type::integer(std::max(std::bit_ceil(type.total_bits()), 8U))};
}

AsmRegisters in_vector_register(Reg fixed, Type type, Features features) {
  const unsigned bits = type.total_bits(), size = bits > 128 && (features & feature::avx) != 0 ? 256 : 128;
  if (bits > size || type == kF80 || (features & feature::sse2) == 0) return {};
  if (bits <= 64 && !type.is_vector()) return {reg_class::xmm, fixed, bits <= 32 ? kF32 : kF64};
  const bool has_plain_lanes = type.is_vector() && type.bits() >= 8 && std::has_single_bit(type.bits()) &&
                               type.bits() <= 64 && !type.is_short_float();
  return {size == 256 ? reg_class::ymm : reg_class::xmm, fixed,
          has_plain_lanes ? type.with_lanes(size / type.bits()) : kI64.with_lanes(size / 64)};
}

class Constraints final : public AsmHooks {
 public:
  Constraints()
      : AsmHooks({.other_clobbers =
                      "eflags rflags df fpcr fpcw fpsw mxcsr ssp argp frame ip eip rip cs ds es fs gs ss st st(#) "
                      "fp# mm# xmm# ymm# zmm# k# tmm# tmmcfg bnd# cr# dr# r# r#b r#w r#d",
                  .match_address = match_address,
                  .stack = &x87_stack()}) {}

  AsmRegisters registers(std::string_view code, Type type, Features features) const override;
  bool accepts(std::string_view code, i64 value, unsigned bits, Features features) const override;
  bool is_symbol(std::string_view code) const override { return code == "Ws"; }
  std::string condition_text(std::string_view code, unsigned number) const override;
};

}  // namespace

AsmRegisters Constraints::registers(std::string_view code, Type type, Features features) const {
  if (code.starts_with('{')) {
    const Reg reg = register_named(code.substr(1, code.size() - 2));
    if (reg == Reg::None || (!kLongMode && index_of(reg) % 16 >= 8)) return {};
    return reg >= reg::xmm0 ? in_vector_register(reg, type, features) : in_integer_register(reg_class::gpr, reg, type);
  }
  if (code == "Yz") return in_vector_register(reg::xmm0, type, features);
  if (code == "x" || code == "v" || code == "Y2" || code == "Yi" || code == "Yt")
    return in_vector_register(Reg::None, type, features);
  if (code == "r" || (code == "q" && kLongMode) || code == "l")
    return in_integer_register(reg_class::gpr, Reg::None, type);
  if (code == "Q" || code == "q") return in_integer_register(reg_class::abcd, Reg::None, type);
  if (code == "R") return in_integer_register(reg_class::legacy, Reg::None, type);
  constexpr std::pair<std::string_view, Reg> kLetters[] = {{"a", reg::rax}, {"A", reg::rax}, {"b", reg::rbx},
                                                           {"c", reg::rcx}, {"d", reg::rdx}, {"S", reg::rsi},
                                                           {"D", reg::rdi}};
  for (const auto& [letter, reg] : kLetters)
    if (code == letter) return in_integer_register(reg_class::gpr, reg, type);
  return {};
}

bool Constraints::accepts(std::string_view code, i64 value, unsigned bits, Features /*features*/) const {
  const u64 magnitude = value & low_bits(bits);
  switch (code.size() == 1 ? code[0] : 0) {
    case 'I': return magnitude <= 31;
    case 'J': return magnitude <= 63;
    case 'K': return fits_signed(value, 8);
    case 'L': return magnitude == 0xff || magnitude == 0xffff || magnitude == 0xffffffff;
    case 'M': return magnitude <= 3;
    case 'N': return magnitude <= 255;
    case 'O': return magnitude <= 127;
    case 'e': return fits_signed(value, 32);
    case 'Z': return fits_unsigned(magnitude, 32);
    default: return false;
  }
}

std::string Constraints::condition_text(std::string_view code, unsigned number) const {
  if (!code.starts_with("{@cc")) return {};
  return fmt::format("\n\tset{} ${{{}:b}}", code.substr(4, code.size() - 5), number);
}

const AsmHooks& asm_hooks() {
  static const Constraints hooks;
  return hooks;
}

}  // namespace tessera::TESSERA_MODE
