// A frame that is both realigned and dynamic reaches its slots from a base pointer. That must be a register which no
// instruction, call or statement of assembly names, so it is chosen once they are all known.
#include <algorithm>

#include "lower/hooks.h"
#include "select/select.h"
#include "support/error.h"

namespace tessera {
namespace {

UnitMask named_units(const FunctionInfo& info, const Inst& inst) {
  UnitMask units = info.target[inst].clobbers;
  if (inst.site != 0 && !info.sites[inst.site - 1].restores_base_pointer) units |= info.sites[inst.site - 1].clobbers;
  for (const Operand& operand : inst.operands())
    if (operand.reg != Reg::None) units |= info.target[operand.reg].units;
  return units;
}

}  // namespace

void choose_base_pointer(MachineFunction& function) {
  FunctionInfo& info = function.info;
  UnitMask taken = info.registers().reserved;
  for (const BlockId id : function.order)
    for (const Inst& inst : function.blocks[id].insts) taken |= named_units(info, inst);
  const std::span<const Reg> candidates = info.target.lowering->facts.base_pointers;
  const auto found = std::ranges::find_if(candidates, [&](Reg reg) { return (info.target[reg].units & taken) == 0; });
  if (found == candidates.end())
    unsupported("a dynamic frame that must be realigned is not supported beside code that takes all of its registers");
  info.reserve_base_pointer(*found);
}

}  // namespace tessera
