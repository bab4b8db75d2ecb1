#include "finish/late/hardening.h"

#include <algorithm>

namespace tessera {
namespace {

bool deserves_sleds(const MachineFunction& function, const Sleds& sleds) {
  u64 count = 0;
  bool loops = false;
  for (const BlockId id : function.order) {
    const MachineBlock& block = function.blocks[id];
    count += std::ranges::count_if(block.insts, [](const Inst& inst) { return inst.opcode >= kFirstOpcode; });
    loops |= block.loop_depth != 0;
  }
  return sleds.is_always || count >= sleds.least_instructions || (loops && sleds.counts_loops);
}

void add_exit_sled(const MachineFunction& function, const TracingOpcodes& opcodes, Vec<Inst>& insts) {
  const Target& target = function.info.target;
  if (insts.empty() || !target[insts.back()].is(InstInfo::kLeaves)) return;
  const Inst exit = insts.pop_back();
  const bool returns = target[exit].operand_count == 0;
  const bool has_own_form = returns && opcodes.after_return != kNop;
  insts.push_back(listed(function, returns ? CodeList::ExitSled : CodeList::TailSled));
  if (!has_own_form) insts.push_back(function.make(opcodes.sled, {}));
  insts.push_back(exit);
  if (has_own_form) insts.push_back(function.make(opcodes.after_return, {}));
}

}  // namespace

void add_tracing(MachineFunction& function, const TracingOpcodes& opcodes) {
  FunctionInfo& info = function.info;
  const Tracing& tracing = info.policy.tracing;
  if (!tracing.marks_entry()) return;
  Vec<Inst> insts(info.arena);
  if (tracing.sleds.is_on && deserves_sleds(function, tracing.sleds)) {
    if (tracing.sleds.at_entry) {
      insts.push_back(listed(function, tracing.sleds.logs_argument ? CodeList::LoggingSled : CodeList::EntrySled));
      insts.push_back(function.make(opcodes.sled, {}));
    }
    for (const BlockId id : function.order)
      if (tracing.sleds.at_exits) add_exit_sled(function, opcodes, function.blocks[id].insts);
  }
  if (tracing.nops_before == 0 && tracing.nops_after != 0) insts.push_back(listed(function, CodeList::Patches));
  for (u32 i = 0; i < tracing.nops_after; ++i) insts.push_back(function.make(opcodes.nop, {}));
  if (tracing.lists_call) insts.push_back(listed(function, CodeList::FirstCalls));
  if (tracing.only_room_for_call)
    insts.push_back(function.make(opcodes.room_for_call, {}));
  else if (!tracing.first_routine.empty())
    insts.push_back(function.make(
        opcodes.call, {Operand::symbol(info.add_local({.name = tracing.first_routine}), 0, opcodes.variant)}));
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
