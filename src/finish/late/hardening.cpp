#include "finish/late/hardening.h"

namespace tessera {

void trace_entry(MachineFunction& function, const EntryOpcodes& opcodes) {
  FunctionInfo& info = function.info;
  const Tracing& tracing = info.policy.tracing;
  if (!tracing.marks_entry()) return;
  Vec<Inst> insts(info.arena);
  if (tracing.nops_before == 0 && tracing.nops_after != 0) insts.push_back(listed(function, CodeList::Patches));
  for (u32 i = 0; i < tracing.nops_after; ++i) insts.push_back(function.make(opcodes.nop, {}));
  if (tracing.lists_call) insts.push_back(listed(function, CodeList::FirstCalls));
  if (tracing.only_room_for_call)
    insts.push_back(function.make(opcodes.room_for_call, {}));
  else if (tracing.calls_first)
    insts.push_back(
        function.make(opcodes.call, {Operand::symbol(info.add_local({.name = "__fentry__"}), 0, opcodes.variant)}));
  Vec<Inst>& body = function.blocks[function.order[0]].insts;
  insts.append(body);
  body = insts;
}

UnitMask named_units(const Target& target, std::span<const Operand> operands) {
  UnitMask units = 0;
  for (const Operand& operand : operands)
    if (operand.kind == Operand::Kind::Physical) units |= target[operand.reg].units;
  return units;
}

UnitMask units_to_clear(const MachineFunction& function, UnitMask general, UnitMask others) {
  const FunctionInfo& info = function.info;
  const Zeroing& zeroing = info.policy.hardening.zeroing;
  if (!zeroing.is_on || info.global.attrs->naked) return 0;
  const UnitMask scratch = (general | (zeroing.only_general ? 0 : others)) & ~info.registers().callee_saved;
  if (!zeroing.only_used) return scratch;
  UnitMask used = 0;
  for (const BlockId id : function.order)
    for (const Inst& inst : function.blocks[id].insts)
      used |= info.target[inst].clobbers | named_units(info.target, inst.operands());
  return scratch & used;
}

bool is_free_at_call(const FunctionInfo& info, const Inst& call, Reg reg) {
  UnitMask free = call.site != 0 ? info.sites[call.site - 1].clobbers : 0;
  if (info.target[call].is(InstInfo::kLeaves)) free = ~info.registers().callee_saved;
  for (const Operand& operand : call.operands())
    if (operand.kind == Operand::Kind::Physical && !operand.is_def()) free &= ~info.target[operand.reg].units;
  return (info.target[reg].units & ~free) == 0;
}

}  // namespace tessera
