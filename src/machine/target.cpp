#include "machine/target.h"

#include "support/error.h"

namespace tessera {

Inst MachineFunction::build(Opcode opcode, std::span<const Operand> operands) const {
  const Inst inst = make(opcode, operands);
  const std::span<const OperandInfo> described = info.target.insts[opcode].operands;
  TESSERA_CHECK(described.size() == operands.size());
  for (size_t i = 0; i < described.size(); ++i) {
    inst[i].role = described[i].role;
    if (inst[i].is_tied()) inst[i].variant = described[i].tied_to;
  }
  return inst;
}

bool is_rematerialisable(const MachineFunction& function, const Inst& inst) {
  const InstInfo& described = function.info.target[inst];
  if (!described.is(InstInfo::kRemat) || inst.site != 0) return false;
  if (described.is(InstInfo::kLoads) && (inst.flags & Inst::kInvariant) == 0) return false;
  for (const Operand& operand : inst.operands().subspan(1))
    if (operand.is_virtual() || operand.kind == Operand::Kind::Physical) return false;
  return true;
}

Inst with_memory_operand(const MachineFunction& function, const Inst& inst, const MemoryForm& form,
                         std::span<const Operand> address) {
  Inst result = inst;
  result.opcode = form.opcode;
  result.data = function.info.arena.uninitialised<Operand>(inst.count + address.size());
  result.count = 0;
  for (unsigned i = 0; i < inst.count; ++i) {
    Operand operand = inst[i];
    if (i == form.operand) {
      for (const Operand& part : address) result[result.count++] = part;
    } else if (!operand.is_tied() || operand.variant != form.operand) {
      if (operand.is_tied()) operand.variant = result.count - (i - operand.variant);
      result[result.count++] = operand;
    }
  }
  return result;
}

}  // namespace tessera
