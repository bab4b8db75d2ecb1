#include "targets/x86/upper_halves.h"

#include <algorithm>

#include "mode.h"
#include "targets/x86/lowering_hooks.h"

namespace tessera::TESSERA_MODE {
namespace {

bool uses_upper_halves(const FunctionInfo& info, const Inst& inst) {
  return std::ranges::count(info.target[inst].operands, reg_class::ymm, &OperandInfo::reg_class) != 0;
}

// Whether it goes to other code, and no upper half has to outlast it.
bool may_clear_before(const FunctionInfo& info, const Inst& inst) {
  const bool hands_over = info.target[inst].is(InstInfo::kLeaves)
                              ? (info.registers().callee_saved & unit(reg::xmm5)) == 0
                              : inst.opcode >= kFirstOpcode && inst.site != 0 &&
                                    (info.sites[inst.site - 1].clobbers & unit(reg::xmm5)) != 0;
  const auto passes_vector = [](const Operand& operand) {
    return operand.kind == Operand::Kind::Physical && !operand.is_def() && operand.reg >= reg::xmm0;
  };
  return hands_over && !(info.registers().passes_vector_pairs && std::ranges::any_of(inst.operands(), passes_vector));
}

// Gives whether they are in use at the block's end. `visit` learns of each instruction whether to clear them before it.
template <class Visit>
bool walk(const FunctionInfo& info, const MachineBlock& block, bool in_use, Visit visit) {
  for (const Inst& inst : block.insts) {
    const bool clears = in_use && may_clear_before(info, inst);
    visit(inst, clears);
    in_use =
        uses_upper_halves(info, inst) || (in_use && !clears && inst.opcode != VZEROUPPER && inst.opcode != VZEROALL);
  }
  return in_use;
}

}  // namespace

void clear_upper_halves(MachineFunction& function) {
  const FunctionInfo& info = function.info;
  if ((info.features & (feature::avx | kKeepsUpperHalves)) != feature::avx ||
      std::ranges::count(function.vregs, reg_class::ymm, &VRegInfo::reg_class) == 0)
    return;
  const std::span<bool> starts_in_use = info.arena.array<bool>(function.blocks.size(), false);
  Vec<BlockId> waiting(info.arena);
  waiting.append(function.order);
  while (!waiting.empty()) {
    const BlockId id = waiting.back();
    waiting.pop_back();
    if (!walk(info, function.blocks[id], starts_in_use[id.index], [](const Inst& /*inst*/, bool /*clears*/) {}))
      continue;
    for (const MachineEdge& edge : function.blocks[id].edges)
      if (!std::exchange(starts_in_use[edge.to.index], true)) waiting.push_back(edge.to);
  }
  for (const BlockId id : function.order) {
    Vec<Inst> insts(info.arena);
    walk(info, function.blocks[id], starts_in_use[id.index], [&](const Inst& inst, bool clears) {
      if (clears) insts.push_back(function.make(VZEROUPPER, {}));
      insts.push_back(inst);
    });
    function.blocks[id].insts = insts;
  }
}

}  // namespace tessera::TESSERA_MODE
