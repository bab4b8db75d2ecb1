// An edge of an indirect jump cannot be redirected, so it must never need splitting: it leads to a landing block that
// has the address, no parameters and no other predecessor.
//
// A destination that several jumps share can have no such block. Its address is that of a trap, which only serves to
// be distinct, and the jumps compare their operand with it.
//
// Where no jump may be indirect, a destination has a number in the place of its address, and the jump is a switch.
#include <utility>

#include "lower/abi/addresses.h"
#include "lower/abi/calls.h"
#include "lower/control/control.h"

namespace tessera {

Labels::Labels(Lowering& lowering, const Graph& source, const DepthFirstSearch& search)
    : lowering_(lowering), source_(source), search_(search), labels_(lowering.arena) {
  for (const BlockId block : search.reverse_postorder) {
    if (source[source.terminator(block)].op != Op::IndirectJump) continue;
    labels_.resize(source.blocks.size());
    for (const Edge& edge : source[block].edges) ++labels_[edge.to].jumps;
  }
}

Labels::Label& Labels::label(BlockId block) {
  labels_.resize(source_.blocks.size());
  Label& found = labels_[block];
  const bool is_own = found.jumps == 0 || (found.jumps == 1 && search_[block].predecessors.size() == 1);
  if (!found.landing) found.landing = is_own ? block : lowering_.new_block();
  return found;
}

bool Labels::is_numbered(BlockId block) const {
  return lowering_.info.policy.hardening.avoids_jumps && block.index < labels_.size() && labels_[block].jumps != 0;
}

void Labels::anchor() {
  FunctionInfo& info = lowering_.info;
  for (const BlockLabel& named : source_.labels) {
    if (is_numbered(named.block))
      info.numbered_labels.push_back(named);
    else
      info.labels.push_back({named.symbol, label(named.block).landing});
  }
  if (info.policy.hardening.avoids_jumps) return;

  // Edges that are never taken keep the traps in the function.
  Vec<Edge> edges(lowering_.arena, 1);
  for (BlockId block(0); block.index < labels_.size(); ++block.index)
    if (labels_[block].jumps > 1) edges.push_back({label(block).landing});
  if (edges.size() == 1) return;
  edges[0].to = lowering_.new_block();
  lowering_.terminate(Op::Continue, {}, edges);
  for (const Edge& edge : edges.slice(1, edges.size() - 1)) {
    lowering_.enter(edge.to);
    lowering_.make(Op::Trap, kVoid, {});
    lowering_.terminate(Op::Unreachable, {}, {});
  }
  lowering_.resume(edges[0].to);
}

NodeId Labels::address(BlockId block) {
  if (is_numbered(block)) return lowering_.constant(lowering_.target.pointer, label_number(block));
  Label& found = label(block);
  if (!found.symbol)
    found.symbol = lowering_.info.add_local({.kind = LocalSymbol::Kind::Label, .block = found.landing});
  return lower_address(lowering_, {found.symbol});
}

void Labels::lower_as_switch(NodeId target, std::span<const Edge> edges) {
  Vec<SwitchCase> cases(lowering_.arena);
  const std::span<bool> is_seen = lowering_.arena.array<bool>(labels_.size());
  for (u32 i = 0; i < edges.size(); ++i)
    if (!std::exchange(is_seen[edges[i].to.index], true)) cases.push_back({address(edges[i].to), i, edges[i].weight});
  lower_switch(lowering_, {target, cases, edges});
}

void Labels::lower_jump(NodeId target, std::span<const Edge> edges) {
  if (!edges.empty() && is_numbered(edges[0].to)) return lower_as_switch(target, edges);
  Arena& arena = lowering_.arena;
  Vec<Edge> landings(arena);
  for (const Edge& edge : edges) {
    if (labels_[edge.to].jumps == 1) {
      landings.push_back({label(edge.to).landing, edge.weight});
      continue;
    }
    const BlockId next = lowering_.new_block();
    lowering_.branch(lowering_.compare(Op::Eq, target, address(edge.to)), copy_edge(arena, edge, 1),
                     {next, static_cast<float>(edges.size())}, true);
    lowering_.enter(next);
  }
  if (landings.empty()) return lowering_.terminate(Op::Unreachable, {}, {});
  lowering_.terminate(Op::IndirectJump, {&target, 1}, landings);

  for (const Edge& edge : edges) {
    const Label& found = labels_[edge.to];
    if (found.jumps != 1 || found.landing == edge.to) continue;
    lowering_.enter(found.landing);
    lowering_.terminate(Op::Jump, {}, arena.array(1, copy_edge(arena, edge, 1)));
  }
}

}  // namespace tessera
