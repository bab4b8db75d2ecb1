#include <algorithm>

#include "finish/finish.h"
#include "machine/target.h"

namespace tessera {
namespace {

UnitMask units_of(const Target& target, const Inst& inst) {
  UnitMask units = target[inst].clobbers;
  for (const Operand& operand : inst.operands())
    if (operand.kind == Operand::Kind::Physical) units |= target[operand.reg].units;
  return units;
}

// The allocator makes an edge's constants just before the branch. Ahead of the comparison they may change the flags,
// and leave it next to its branch.
void sink_comparison(const Target& target, std::span<Inst> insts) {
  size_t end = insts.size();
  while (end != 0 && target[insts[end - 1]].is(InstInfo::kTerminator)) --end;
  size_t first = end;
  UnitMask used = 0;
  for (; first != 0 && target[insts[first - 1]].is(InstInfo::kRemat) && !target[insts[first - 1]].is(InstInfo::kLoads);
       --first)
    used |= units_of(target, insts[first - 1]);
  if (first == end || first == 0 || end == insts.size() || !target[insts[end]].is(InstInfo::kReadsFlags)) return;
  const Inst& comparison = insts[first - 1];
  if (!target[comparison].is(InstInfo::kReadsFlags | InstInfo::kSideEffect) &&
      (units_of(target, comparison) & used) == 0)
    std::rotate(insts.begin() + first - 1, insts.begin() + first, insts.begin() + end);
}

}  // namespace

void rewrite_instructions(MachineFunction& function) {
  const Target& target = function.info.target;
  for (const BlockId id : function.order) {
    Vec<Inst>& insts = function.blocks[id].insts;
    if (target.has_flags && function.info.optimise && function.blocks[id].edges.size() == 2)
      sink_comparison(target, insts);
    bool flags_live = false;
    for (size_t i = insts.size(); i-- > 0;) {
      const InstInfo& described = target[insts[i]];
      const Inst before = insts[i];
      if (before.opcode == kFreeze) insts[i] = {};
      target.rewrite(function, insts[i], flags_live);
      function.inherit(insts[i], before);
      flags_live = described.is(InstInfo::kReadsFlags) || (flags_live && !described.is(InstInfo::kWritesFlags));
    }
  }
}

}  // namespace tessera
