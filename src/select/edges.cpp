// The arguments of a block's edges. Constants for an edge that is seldom taken are made in a block on that edge.
#include <algorithm>

#include "select/selector.h"

namespace tessera {

// Also selects the constants that were hoisted to the block.
void Selector::select_edges() {
  for (const Hoisted* each = blocks_[block_].hoisted; each != nullptr; each = each->next)
    materialise(each->node, each->value);
  const std::span<const Edge> edges = graph[block_].edges;
  for (const Edge& edge : edges)
    if (edge.args.size() != function.blocks[edge.to].params.size() &&
        placement_.flow.dominators.dominates(edge.to, block_))
      blocks_[edge.to].has_arrival_slots |= !may_overwrite_phis(edge);
  const std::span<MachineEdge> out = function.blocks[block_].edges = info.arena.array<MachineEdge>(edges.size());
  blocks_[block_].first_added = BlockId(function.blocks.size());
  for (size_t i = 0; i < edges.size(); ++i)
    out[i] = wants_own_block(edges[i]) ? select_edge_in_block(edges[i]) : select_edge(edges[i]);
  blocks_[block_].end_added = BlockId(function.blocks.size());
}

// Only on the way back to its own block can a phi still be needed. Whatever follows this block has been selected, and
// no other edge has yet chosen a slot, if this is the only way back.
bool Selector::may_overwrite_phis(const Edge& back) const {
  const Flow& flow = placement_.flow;
  const Node& exit = graph[graph.terminator(block_)];
  if (flow[back.to].predecessors.size() != 2 ||
      (exit.op != Op::Jump && (exit.op != Op::Branch || !is_integer_compare(graph[exit.arg[0]].op))))
    return false;
  const auto is_own_phi = [&](NodeId id) {
    return graph[id].op == Op::Phi && graph[id].block == back.to && lives_in_slot(id);
  };
  for (const Edge& edge : graph[block_].edges)
    if (std::ranges::any_of(edge.args, is_own_phi) ||
        (&edge != &back && flow[edge.to].position <= flow[block_].position))
      return false;
  return std::ranges::none_of(graph[back.to].phis, [&](NodeId phi) { return states_[phi].is_read; });
}

bool Selector::needs_instruction(NodeId argument) const {
  return graph[argument].has(kIsFloating) && graph[argument].op != Op::Undef;
}

// Whether another edge brings the same to its block, with a constant among it.
bool Selector::has_twin(const Edge& edge) const {
  constexpr size_t kMostSearched = 64;
  if (std::ranges::none_of(edge.args, [&](NodeId each) { return needs_instruction(each); })) return false;
  size_t searched = 0;
  for (const BlockId from : placement_.flow[edge.to].predecessors) {
    for (const Edge& other : graph[from].edges) {
      if (++searched > kMostSearched) return true;
      if (&other != &edge && other.to == edge.to && std::ranges::equal(other.args, edge.args)) return true;
    }
  }
  return false;
}

// The block costs a jump whenever the edge is taken.
bool Selector::wants_own_block(const Edge& edge) const {
  constexpr float kMargin = 0.8F;
  if (edge.args.empty() || !info.optimise || function.blocks[edge.to].address_taken) return false;
  if (info.opt_size) return graph[block_].edges.size() > 1 && has_twin(edge);
  const auto constants =
      static_cast<float>(std::ranges::count_if(edge.args, [&](NodeId each) { return needs_instruction(each); }));
  return edge.weight * (constants + 1) < kMargin * constants;
}

MachineEdge Selector::select_edge(const Edge& edge) {
  const std::span<VReg> values = info.arena.array<VReg>(function.blocks[edge.to].params.size());
  size_t count = 0;
  for (size_t i = 0; i < edge.args.size(); ++i) {
    const NodeId argument = edge.args[i];
    if (lives_in_slot(argument)) {
      const SlotId from = slot_of(argument);
      target_.machine->copy_slot(function, sequence_, arrival_slot(graph[edge.to].phis[i]), from);
    } else {
      values[count++] = graph[argument].op == Op::Undef ? VReg() : value(argument, false);
    }
  }
  return {edge.to, placement_.flow[block_].frequency * edge.weight, values};
}

// Edges that bring the same constants to one block share the block that makes them.
MachineEdge Selector::select_edge_in_block(const Edge& edge) {
  const float frequency = placement_.flow[block_].frequency * edge.weight;
  BlockState& destination = blocks_[edge.to];
  if (std::ranges::equal(edge.args, destination.shared_arguments)) {
    MachineBlock& shared = function.blocks[destination.shared_entrance];
    shared.edges[0].frequency = shared.frequency += frequency;
    return {destination.shared_entrance, frequency};
  }
  const size_t start = sequence_.size();
  MachineBlock block(info.arena);
  block.edges = info.arena.array<MachineEdge>(1, select_edge(edge));
  block.insts.append(sequence_.slice(start, sequence_.size() - start));
  block.insts.push_back(function.make(kJump, {Operand::edge(0)}));
  block.frequency = frequency;
  block.loop_depth = std::min(placement_.flow[block_].loop_depth, placement_.flow[edge.to].loop_depth);
  sequence_.resize(start);
  const BlockId id = function.blocks.add(block);
  if (std::ranges::all_of(edge.args, [&](NodeId each) { return graph[each].has(kIsFloating); })) {
    destination.shared_arguments = edge.args;
    destination.shared_entrance = id;
  }
  return {id, frequency};
}

}  // namespace tessera
