// What the constraints of inline assembly mean on RISC-V.
#include <algorithm>
#include <charconv>

#include "targets/riscv/hooks.h"
#include "targets/riscv/target.h"

namespace tessera::riscv {
namespace {

// By its name in the ABI, or as x5 or f5.
Reg register_by_name(std::string_view name) {
  if (name == "fp") return kFramePointer;
  const std::span<const RegInfo> all = target().registers;
  if (const auto found = std::ranges::find(all, name, &RegInfo::name); found != all.end())
    return static_cast<Reg>(found - all.begin());
  unsigned number = 0;
  if (name.size() < 2 || std::from_chars(name.begin() + 1, name.end(), number).ptr != name.end() || number > 31)
    return Reg::None;
  return name[0] == 'x' ? static_cast<Reg>(number) : name[0] == 'f' ? static_cast<Reg>(32 + number) : Reg::None;
}

class Constraints final : public AsmHooks {
 public:
  Constraints() : AsmHooks({.other_clobbers = "zero sp gp tp t1 x0 x2 x3 x4 x6 fflags frm vl vtype vxrm vxsat v#"}) {}

  AsmRegisters registers(std::string_view code, Type type, Features /*features*/) const override {
    const unsigned bits = type.total_bits();
    const Type integer = Type::integer(std::max(std::bit_ceil(bits), 8U)), real = bits <= 32 ? kF32 : kF64;
    // Nothing here would fill the rest of a half's register with ones.
    if (bits > 64 || (bits < 32 && type.is_float() && code != "r" && code != "cr")) return {};
    if (code == "r" || code == "cr") return {code == "r" ? reg_class::gpr : reg_class::short_gpr, Reg::None, integer};
    if (code == "f" || code == "cf") return {code == "f" ? reg_class::fpr : reg_class::short_fpr, Reg::None, real};
    const Reg named = code.starts_with('{') ? register_by_name(code.substr(1, code.size() - 2)) : Reg::None;
    if (named == Reg::None) return {};
    if (!is_general(named)) return {reg_class::fpr, named, real};
    return target()[reg_class::gpr].contains(named) ? AsmRegisters{reg_class::gpr, named, integer} : AsmRegisters();
  }

  bool accepts(std::string_view code, i64 value, unsigned /*bits*/, Features /*features*/) const override {
    return code == "I" ? is_small(value) : code == "J" ? value == 0 : code == "K" && fits_unsigned(value, 5);
  }
  bool is_memory(std::string_view code) const override { return code == "A"; }
  bool is_symbol(std::string_view code) const override { return code == "S"; }
};

}  // namespace

const AsmHooks& asm_hooks() {
  static const Constraints hooks;
  return hooks;
}

}  // namespace tessera::riscv
