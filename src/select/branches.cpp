// Flags never cross a block, but a block may end in several branches.
#include "select/branches.h"

#include <algorithm>

#include "machine/target.h"

namespace tessera {
namespace {

constexpr size_t kMostSharingEdges = 3;

Operand& edge_of(const Inst& branch) {
  return *std::ranges::find(branch.operands(), Operand::Kind::Edge, &Operand::kind);
}

// A comparison, a branch on its flags and a jump, as a block's last three instructions.
struct Decision {
  Decision(const Target& target, Vec<Inst>& insts) {
    std::array<Inst*, 3> last{};
    u32 found = 0, at = insts.size();
    for (; at != 0 && found != last.size(); --at)
      if (insts[at - 1].opcode != kNop) last[found++] = &insts[at - 1];
    if (found != last.size() || last[0]->opcode != kJump || !target[*last[1]].is(InstInfo::kConditional) ||
        !target[*last[1]].is(InstInfo::kReadsFlags) || !is_plain_comparison(target, *last[2]))
      return;
    jump = last[0];
    branch = last[1];
    compare = last[2];
    is_whole = std::ranges::all_of(insts.slice(0, at), [](const Inst& inst) { return inst.opcode == kNop; });
  }

  static bool is_plain_comparison(const Target& target, const Inst& inst) {
    constexpr unsigned kOthers = InstInfo::kReadsFlags | InstInfo::kLoads | InstInfo::kStores | InstInfo::kSideEffect;
    const auto may_change = [](const Operand& each) { return each.is_def() || each.kind == Operand::Kind::Physical; };
    return target[inst].is(InstInfo::kWritesFlags) && !target[inst].is(kOthers) &&
           std::ranges::none_of(inst.operands(), may_change);
  }

  Inst *compare = nullptr, *branch = nullptr, *jump = nullptr;
  bool is_whole = false;
};

bool absorb_successor(MachineFunction& function, MachineBlock& block, const Table<BlockId, u8>& arrivals) {
  const Target& target = function.info.target;
  const Decision first(target, block.insts);
  for (u32 way = 0; first.compare != nullptr && way < 2; ++way) {
    const MachineEdge& edge = block.edges[way];
    MachineBlock& next = function.blocks[edge.to];
    if (arrivals[edge.to] != 1 || !next.params.empty() || next.address_taken || next.edges.size() != 2) continue;
    const Decision second(target, next.insts);
    if (!second.is_whole || second.compare->opcode != first.compare->opcode ||
        !std::ranges::equal(second.compare->operands(), first.compare->operands()))
      continue;
    if (edge_of(*first.branch).index == way && !target.machine->invert_branch(*first.branch)) continue;
    const MachineEdge edges[kMostSharingEdges] = {block.edges[1 - way], next.edges[0], next.edges[1]};
    block.edges = function.info.arena.copy<MachineEdge>(edges);
    edge_of(*first.branch).index = 0;
    ++edge_of(*second.branch).index;
    ++edge_of(*second.jump).index;
    function.absorb(*first.compare, *second.compare);
    *first.jump = *second.branch;
    block.insts.push_back(*second.jump);
    next.insts.clear();
    next.edges = {};
    return true;
  }
  return false;
}

}  // namespace

void share_comparisons(MachineFunction& function) {
  Table<BlockId, u8> arrivals(function.info.arena, function.blocks.size());
  for (const BlockId id : function.order)
    for (const MachineEdge& edge : function.blocks[id].edges) arrivals[edge.to] += arrivals[edge.to] < 2 ? 1 : 0;
  for (const BlockId id : function.order) {
    MachineBlock& block = function.blocks[id];
    if (block.edges.size() != 2) continue;
    const BlockId before[] = {block.edges[0].to, block.edges[1].to};
    if (absorb_successor(function, block, arrivals)) arrivals[before[before[0] == block.edges[0].to ? 1 : 0]] = 0;
  }
  const auto is_absorbed = [&](BlockId id) {
    return arrivals[id] == 0 && id != function.order[0] && function.blocks[id].insts.empty() &&
           !function.blocks[id].address_taken;
  };
  function.order.resize(std::remove_if(function.order.begin(), function.order.end(), is_absorbed) -
                        function.order.begin());
}

}  // namespace tessera
