// Blocks, phis and terminators.
#include <algorithm>

#include "read/builder.h"

namespace tessera::read {

void Builder::begin_function(SymbolId function) {
  const std::vector<Type>& members = module_.composite(module_[function].type).members;
  result_type_ = members[0];
  if (!result_type_.is_void()) check_value_type(result_type_);
  for (size_t i = 1; i < members.size(); ++i) {
    check_value_type(members[i]);
    add_constant(Op::Parameter, members[i], i - 1);
  }
}

void Builder::reserve_blocks(size_t count) {
  graph_.blocks.reserve(count);
  block_sources_.reserve(count);
}

BlockId Builder::begin_block() {
  block_sources_.push_back({.first_phi = phis_.size()});
  block_ = graph_.blocks.add({.first = graph_.schedule.size()});
  return block_;
}

NodeId Builder::phi(Type type) {
  check_value_type(type);
  if (block_.index == 0) fail("the entry block has a phi");
  if (graph_.schedule.size() != graph_[block_].first) fail("a phi comes after another instruction of its block");
  const NodeId id = graph_.nodes.add({.op = Op::Phi, .flags = kIsPinned, .type = type, .block = block_});
  phis_.push_back(id);
  phi_sources_.push_back({incoming_.size(), position});
  return id;
}

void Builder::add_incoming(NodeId value, BlockRef from) {
  expect_type(value, type_of(phis_.back()));
  incoming_.push_back({value, from});
}

void Builder::end_block(std::span<Edge> edges) {
  Block& block = graph_[block_];
  block.edges = edges;
  block.count = graph_.schedule.size() - block.first;
  block_sources_.back().end_position = position;
  block_ = {};
}

std::span<Edge> Builder::edges_to(std::span<const BlockRef> targets) {
  Edge* edges = graph_.arena.uninitialised<Edge>(targets.size());
  for (size_t i = 0; i < targets.size(); ++i) new (edges + i) Edge{.to = BlockId(targets[i].index)};
  return {edges, targets.size()};
}

void Builder::jump(BlockRef to) {
  add(Op::Jump, kVoid, 0, 0);
  end_block(edges_to({&to, 1}));
}

void Builder::branch(NodeId condition, BlockRef if_true, BlockRef if_false) {
  expect_type(condition, kI1);
  add(Op::Branch, kVoid, 0, 0, condition);
  const BlockRef targets[] = {if_true, if_false};
  end_block(edges_to(targets));
}

void Builder::check_distinct(std::span<const CaseTarget> cases) {
  const auto precedes = [&](NodeId a, NodeId b) {
    if (graph_[a].op == Op::Const) return graph_[a].imm < graph_[b].imm;
    return std::ranges::lexicographical_compare(graph_.args(a), graph_.args(b),
                                                [&](NodeId x, NodeId y) { return graph_[x].imm < graph_[y].imm; });
  };
  scratch_.clear();
  for (const CaseTarget& entry : cases) scratch_.push_back(entry.value);
  std::ranges::sort(scratch_, precedes);
  for (size_t i = 1; i < scratch_.size(); ++i)
    if (!precedes(scratch_[i - 1], scratch_[i])) fail("a switch has two cases for one value");
}

void Builder::multiway(NodeId value, BlockRef otherwise, std::span<const CaseTarget> cases) {
  expect_scalar_integer(value);
  Vec<BlockRef> targets(graph_.arena, {otherwise});
  ArenaMap<u32, u32> edge_to(graph_.arena, 2 * cases.size() + 2);
  edge_to.emplace(otherwise.index, 0);
  const std::span<SwitchCase> table = graph_.arena.array<SwitchCase>(cases.size());
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto [constant, block] = cases[i];
    expect_type(constant, type_of(value));
    if (graph_[constant].op != Op::Const && graph_[constant].op != Op::WideConst)
      fail("a switch's case is not an integer constant");
    const auto [entry, is_new] = edge_to.try_emplace(block.index, targets.size());
    if (is_new) targets.push_back(block);
    table[i] = {constant, entry->second};
  }
  check_distinct(cases);
  graph_.switches.push_back(table);
  add(Op::Switch, kVoid, 0, graph_.switches.size() - 1, value);
  end_block(edges_to(targets));
}

void Builder::indirect_jump(NodeId address, std::span<const BlockRef> targets) {
  expect_pointer(address);
  if (targets.empty()) return unreachable();
  Vec<BlockRef> distinct(graph_.arena);
  ArenaMap<u32, bool> seen(graph_.arena, 2 * targets.size());
  for (const BlockRef target : targets)
    if (seen.try_emplace(target.index, true).second) distinct.push_back(target);
  add(Op::IndirectJump, kVoid, 0, 0, address);
  end_block(edges_to(distinct));
}

void Builder::continue_after_invoke(NodeId result, BlockRef normal, BlockRef unwind) {
  if (normal == unwind) fail("an invoke returns to its landing pad");
  block_sources_.back().invoke_result = result;
  const BlockRef targets[] = {normal, unwind};
  continue_after_call(targets);
}

void Builder::continue_after_call(std::span<const BlockRef> targets) {
  const bool follows_call = graph_.schedule.size() != graph_[block_].first && [&] {
    const Op op = graph_[graph_.schedule.back()].op;
    return op == Op::Call || op == Op::InlineAsm || op == Op::Intrinsic;
  }();
  if (!follows_call) unsupported("invoke or callbr of this intrinsic is not supported");
  add(Op::Continue, kVoid, 0, 0);
  end_block(edges_to(targets));
}

void Builder::return_value(NodeId value) {
  if (value) {
    expect_type(value, result_type_);
    add(Op::Return, kVoid, 0, 0, value);
  } else {
    if (!result_type_.is_void()) fail("the function must return {}", module_.type_name(result_type_));
    add(Op::Return, kVoid, 0, 0);
  }
  end_block({});
}

void Builder::resume(NodeId value) {
  add(Op::Resume, kVoid, 0, 0, value);
  end_block({});
}

void Builder::unreachable() {
  add(Op::Unreachable, kVoid, 0, 0);
  end_block({});
}

void Builder::set_weights(NodeId select, std::span<const float> weights) {
  constexpr float kSeldom = 0.01F;
  Node& node = graph_[select];
  if (node.op != Op::Select || node.imm != 0 || weights.size() != 2) return;
  if (weights[0] < kSeldom * weights[1]) node.imm = static_cast<i64>(SelectHint::SeldomTrue);
  if (weights[1] < kSeldom * weights[0]) node.imm = static_cast<i64>(SelectHint::SeldomFalse);
}

void Builder::set_hint(NodeId id, std::string_view attachment) {
  Node& node = graph_[id];
  if ((node.op == Op::Select || node.op == Op::Branch) && attachment == "unpredictable")
    node.imm = static_cast<i64>(SelectHint::Unpredictable);
  if (node.op != Op::Store || attachment != "nontemporal") return;
  Access access = node.access();
  access.non_temporal = 1;
  node.imm = access.imm();
}

void Builder::set_weights(BlockId block, std::span<const float> weights) {
  const std::span<Edge> edges = graph_[block].edges;
  const Node& terminator = graph_[graph_.terminator(block)];
  if (terminator.op != Op::Switch) {
    if (weights.size() != edges.size()) return;
    for (size_t i = 0; i < edges.size(); ++i) edges[i].weight = weights[i];
    return;
  }
  if (weights.size() != graph_.switches[terminator.imm].size() + 1) return;
  const std::span<SwitchCase> cases = graph_.arena.copy(graph_.switches[terminator.imm]);
  edges[0].weight = weights[0];
  for (size_t i = 0; i < cases.size(); ++i) {
    cases[i].weight = weights[i + 1];
    edges[cases[i].edge].weight += weights[i + 1];
  }
  graph_.switches[terminator.imm] = cases;
}

void Builder::add_label(SymbolId symbol, BlockRef block) { graph_.labels.push_back({symbol, BlockId(block.index)}); }

}  // namespace tessera::read
