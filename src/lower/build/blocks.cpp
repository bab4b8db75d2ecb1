// Lowering's blocks, and the scopes within which their nodes are shared.
//
// The walk opens one scope for each block on its path down the dominator tree. Above those there is at most one more,
// for the block that an expansion entered last.
#include "lower/build/legalise.h"
#include "support/error.h"

namespace tessera {

BlockId Lowering::new_block(std::initializer_list<Type> parameters) {
  const BlockId block = graph_.blocks.add({});
  states_.push_back({.made_in_expansion = open_scopes_.size() > source_depth_,
                     .first_parameter = parameter_types_.size(),
                     .parameter_count = static_cast<u32>(parameters.size())});
  if (parameters.size() == 0) return block;
  Vec<Type> leaves(arena);
  for (const Type type : parameters) {
    parameter_types_.push_back(type);
    leaf_types(*this, type, leaves);
  }
  set_parameters(block, leaves);
  return block;
}

void Lowering::set_parameters(BlockId block, std::span<const Type> types) {
  const std::span<NodeId> phis = arena.array<NodeId>(types.size());
  for (size_t i = 0; i < types.size(); ++i)
    phis[i] = graph_.nodes.add({.op = Op::Phi, .flags = kIsPinned, .type = types[i], .block = block});
  graph_[block].phis = phis;
}

NodeId Lowering::parameter(BlockId block, unsigned index) {
  const BlockState state = states_[block];
  TESSERA_CHECK(index < state.parameter_count);
  Vec<Type> earlier(arena);
  for (const Type type : parameter_types_.slice(state.first_parameter, index)) leaf_types(*this, type, earlier);
  Nodes leaves = graph_[block].phis.subspan(earlier.size());
  return join_leaves(*this, parameter_types_[state.first_parameter + index], leaves);
}

void Lowering::close_scopes(u32 depth) {
  while (open_scopes_.size() > depth) is_open_[open_scopes_.pop_back()] = false;
}

void Lowering::continue_in(BlockId block) {
  states_[block].scope = open_scopes_.back();
  block_ = block;
  memory_epoch_ = graph_.nodes.size();
  recent_stores_.clear();
}

void Lowering::begin(BlockId block, u32 depth) {
  source_depth_ = depth;
  enter(block);
  ++source_depth_;
}

void Lowering::enter(BlockId block) {
  close_scopes(source_depth_);
  open_scopes_.push_back(is_open_.add(true));
  continue_in(block);
}

void Lowering::resume(BlockId block) {
  if (states_[block].made_in_expansion) return enter(block);
  close_scopes(source_depth_);
  continue_in(block);
}

void Lowering::terminate(Op op, Nodes args, std::span<Edge> edges, bool weights_guessed) {
  append(op, kVoid, args);
  graph_[block_].edges = edges;
  graph_[block_].weights_guessed = weights_guessed;
}

Edge Lowering::edge_to(Destination to, float weight) {
  Vec<NodeId> leaves(arena);
  for (const NodeId value : to.args) split_into_leaves(*this, value, leaves);
  TESSERA_CHECK(leaves.size() == graph_[to.block].phis.size());
  return {to.block, weight, leaves};
}

void Lowering::jump(Destination to) { terminate(Op::Jump, {}, arena.array(1, edge_to(to, 1))); }

void Lowering::branch(NodeId condition, Destination if_true, Destination if_false, float true_probability) {
  const Edge edges[] = {edge_to(if_true, true_probability), edge_to(if_false, 1 - true_probability)};
  branch(condition, edges[0], edges[1], true_probability == 0.5F);
}

void Lowering::branch(NodeId condition, Edge if_true, Edge if_false, bool weights_guessed) {
  for (;;) {
    const Node& node = graph_[condition];
    if (node.op == Op::Const) return terminate(Op::Jump, {}, arena.array(1, node.imm != 0 ? if_true : if_false));
    if (node.op != Op::Xor || constant_value(node.arg[1]) != -1) break;
    condition = node.arg[0];
    std::swap(if_true, if_false);
  }
  const Edge edges[] = {if_true, if_false};
  terminate(Op::Branch, {&condition, 1}, arena.copy<Edge>(edges), weights_guessed);
}

}  // namespace tessera
