// Finds a register for the code that comes after allocation.
#include "targets/arm/hooks.h"
#include "targets/arm/operands.h"
#include "targets/arm/target.h"

namespace tessera::arm {

UnitMask units_of(const Inst& inst, bool written) {
  UnitMask found = inst.opcode == (written ? POP : PUSH) ? inst[0].imm : 0;
  for (const Operand& operand : inst.operands())
    if (operand.kind == Operand::Kind::Physical && operand.is_def() == written) found |= target()[operand.reg].units;
  return found;
}

Reg free_register(const FunctionInfo& info, std::span<const Inst> rest, UnitMask among) {
  constexpr size_t kMostSearched = 24;
  UnitMask needed = info.registers().reserved | ~among;
  for (const Inst& inst : rest.first(std::min(rest.size(), kMostSearched))) {
    needed |= units_of(inst, false);
    const UnitMask clobbered = target()[inst].clobbers | (inst.site != 0 ? info.sites[inst.site - 1].clobbers : 0);
    if (const UnitMask free = (units_of(inst, true) | clobbered) & ~needed; free != 0)
      return static_cast<Reg>(std::countr_zero(static_cast<u32>(free)));
  }
  return Reg::None;
}

}  // namespace tessera::arm
