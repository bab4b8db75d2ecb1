#include "finish/late/target_marks.h"

#include "machine/target.h"

namespace tessera {
namespace {

std::span<const MachineEdge> indirect_edges(const FunctionInfo& info, const MachineBlock& block) {
  for (const Inst& inst : block.insts) {
    const InstInfo& described = info.target[inst];
    if (info.is_invoke(inst.site)) return block.edges.subspan(1);
    if (inst.opcode >= kFirstOpcode && described.is(InstInfo::kTerminator) && !described.is(InstInfo::kConditional))
      return block.edges;
  }
  return {};
}

}  // namespace

void mark_indirect_targets(MachineFunction& function, Opcode for_calls, Opcode for_jumps, bool has_untracked_calls) {
  const FunctionInfo& info = function.info;
  if (!info.policy.marks_targets) return;
  const bool is_called_indirectly = !info.global.attrs->no_cf_check || !has_untracked_calls;
  const std::span<bool> is_target = info.arena.array<bool>(function.blocks.size());
  for (const BlockId id : function.order)
    for (const MachineEdge& edge : indirect_edges(info, function.blocks[id])) is_target[edge.to.index] = true;
  for (const BlockId id : function.order) {
    MachineBlock& block = function.blocks[id];
    Vec<Inst> insts(info.arena);
    if (id == function.order[0] && is_called_indirectly) insts.push_back(function.make(for_calls, {}));
    if (id != function.order[0] && (is_target[id.index] || block.address_taken))
      insts.push_back(function.make(for_jumps, {}));
    for (const Inst& inst : block.insts) {
      insts.push_back(inst);
      if (inst.site != 0 && info.sites[inst.site - 1].returns_twice) insts.push_back(function.make(for_jumps, {}));
    }
    block.insts = insts;
  }
}

}  // namespace tessera
