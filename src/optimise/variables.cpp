#include "optimise/variables.h"

#include <utility>

namespace tessera::optimise {

Variables::Variables(Function& function, const Shape& shape, const Dominators& dominators)
    : function_(function),
      shape_(shape),
      dominators_(dominators),
      variables_(function.arena),
      blocks_(function.arena, function.graph.blocks.size(), {.phis = Vec<Phi>(function.arena)}),
      links_(function.arena),
      pending_(function.arena),
      joins_(function.arena),
      changes_(function.arena) {}

void Variables::push(u32& list, BlockId block) {
  links_.push_back({block, list});
  list = links_.size();
}

void Variables::note_read(VariableId id, BlockId block) {
  Variable& variable = variables_[id];
  if (!starts_with(variable.writes, block) && !starts_with(variable.reads, block)) push(variable.reads, block);
}

void Variables::note_write(VariableId id, BlockId block) {
  if (!starts_with(variables_[id].writes, block)) push(variables_[id].writes, block);
}

// A join is in the frontier of each block from a predecessor up to, but not with, the join's immediate dominator.
void Variables::find_frontiers() {
  for (const BlockId join : shape_.order) {
    if (shape_.arrivals(join).size() < 2) continue;
    for (const Arrival& arrival : shape_.arrivals(join)) {
      BlockId block = arrival.from;
      for (; block != dominators_.immediate(join) && !starts_with(blocks_[block].frontier, join);
           block = dominators_.immediate(block))
        push(blocks_[block].frontier, join);
    }
  }
}

void Variables::find_live_blocks(const Variable& variable, u32 stamp) {
  const auto reach = [&](BlockId block) {
    blocks_[block].is_live = stamp;
    pending_.push_back(block);
  };
  for (u32 at = variable.reads; at != 0; at = links_[at - 1].next) reach(links_[at - 1].block);
  while (!pending_.empty())
    for (const Arrival& arrival : shape_.arrivals(pending_.pop_back()))
      if (blocks_[arrival.from].is_live != stamp && blocks_[arrival.from].writes != stamp) reach(arrival.from);
}

void Variables::place_phis(VariableId id) {
  const Variable& variable = variables_[id];
  if (variable.reads == 0) return;
  const u32 stamp = id.index + 1;
  for (u32 at = variable.writes; at != 0; at = links_[at - 1].next) {
    blocks_[links_[at - 1].block].writes = stamp;
    pending_.push_back(links_[at - 1].block);
  }
  joins_.clear();
  while (!pending_.empty()) {
    for (u32 at = blocks_[pending_.pop_back()].frontier; at != 0; at = links_[at - 1].next) {
      const BlockId join = links_[at - 1].block;
      if (std::exchange(blocks_[join].is_reached, stamp) == stamp) continue;
      joins_.push_back(join);
      if (blocks_[join].writes != stamp) pending_.push_back(join);
    }
  }
  if (joins_.empty()) return;
  find_live_blocks(variable, stamp);
  for (const BlockId join : joins_)
    if (blocks_[join].is_live == stamp) blocks_[join].phis.push_back({id, function_.make_phi(join, variable.type)});
}

void Variables::place_phis() {
  find_frontiers();
  for (VariableId id(0); id.index < variables_.size(); ++id.index) place_phis(id);
  for (const BlockId id : shape_.order) {
    if (blocks_[id].phis.empty()) continue;
    Vec<NodeId> all(function_.arena);
    all.reserve(function_[id].phis.size() + blocks_[id].phis.size());
    all.append(function_[id].phis);
    for (const Phi& phi : blocks_[id].phis) all.push_back(phi.node);
    function_[id].phis = all;
  }
}

std::span<const Variables::Phi> Variables::enter(BlockId block) {
  block_ = block;
  while (!changes_.empty() && !dominators_.dominates(changes_.back().block, block)) {
    const Change change = changes_.pop_back();
    variables_[change.variable].value = change.before;
  }
  for (const Phi& phi : blocks_[block].phis) set(phi.variable, phi.node);
  return blocks_[block].phis;
}

void Variables::set(VariableId id, NodeId value) {
  changes_.push_back({id, variables_[id].value, block_});
  variables_[id].value = value;
}

void Variables::leave() {
  for (Edge& edge : function_[block_].edges) {
    const Vec<Phi>& phis = blocks_[edge.to].phis;
    if (phis.empty()) continue;
    Vec<NodeId> args(function_.arena);
    args.reserve(edge.args.size() + phis.size());
    args.append(edge.args);
    for (const Phi& phi : phis) args.push_back(value(phi.variable));
    edge.args = args;
  }
}

}  // namespace tessera::optimise
