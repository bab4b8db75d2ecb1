#include "optimise/builder.h"

#include <utility>

#include "analysis/fold.h"
#include "optimise/costs.h"

namespace tessera::optimise {
namespace {

// Rules may undo one another, so a chain of them is cut off.
constexpr u32 kDeepestCombine = 8;

bool commutes(const Node& node) { return (kOpTraits[static_cast<size_t>(node.op)] & kCommutes) != 0; }

// A call's imm only names its row.
i64 identity_of(const Node& node) { return is_call(node) ? 0 : node.imm; }

u32 hash_of(const Graph& graph, const Node& node) {
  u64 hash = (u64{node.type.raw()} << 16 | static_cast<u16>(node.op)) + identity_of(node) * 0x2545F4914F6CDD1DU;
  const u64 factor = commutes(node) ? 1 : 0x100000001B3;
  for (const NodeId arg : graph.args(node)) hash = hash * factor + (u64{arg.index} + 1) * (arg.index + 0x9E3779B9ULL);
  return hash * 0x9E3779B97F4A7C15 >> 32;
}

bool are_alike(const Graph& graph, const Node& a, const Node& b) {
  if (a.op != b.op || a.type != b.type || identity_of(a) != identity_of(b)) return false;
  return std::ranges::equal(graph.args(a), graph.args(b)) ||
         (commutes(a) && a.arg[0] == b.arg[1] && a.arg[1] == b.arg[0]);
}

}  // namespace

Builder::Builder(Function& edited, const Dominators& dominators)
    : function(edited),
      conditions(edited, dominators),
      bits(edited.graph),
      dominators_(dominators),
      kept_(edited.arena),
      table_(edited.arena.array<NodeId>(std::bit_ceil(std::max(64U, edited.graph.nodes.size() / 2)))) {}

void Builder::enter(BlockId block, const Arrival* only) {
  block_ = block;
  kept_.clear();
  conditions.enter(block, only);
}

void Builder::leave() {
  function.body(block_).clear();
  function.body(block_).append(kept_);
}

NodeId Builder::make(Op op, Type type, Nodes args, i64 imm, u8 flags) {
  Node node = function.draft(op, type, args, imm, flags);
  const NodeId simpler = simplified(node);
  return simpler ? simpler : share(node, {});
}

NodeId Builder::offer(NodeId id) {
  Node node = function[id];
  const NodeId simpler = simplified(node);
  return simpler ? simpler : share(node, id);
}

NodeId Builder::offer_call(NodeId id) { return share(Node(function[id]), id); }

NodeId Builder::simplified(Node& node) {
  const auto is_number = [&](NodeId id) { return function[id].op <= Op::WideConst; };
  if ((commutes(node) || is_compare(node.op)) && is_number(node.arg[0]) && !is_number(node.arg[1])) {
    std::swap(node.arg[0], node.arg[1]);
    if (is_compare(node.op)) node.op = swapped_compare(node.op);
  }
  if (depth_ == kDeepestCombine) return {};
  ++depth_;
  NodeId result = fold(*this, node);
  const auto is_plain = [&](NodeId arg) { return !function.type_of(arg).is_vector() && function[arg].op != Op::Undef; };
  if (!result && !node.type.is_vector() && std::ranges::all_of(function.graph.args(node), is_plain))
    result = combine(*this, node);
  --depth_;
  return result;
}

// `id` is the old node that this one is the new state of, if there is one.
NodeId Builder::share(const Node& node, NodeId id) {
  NodeId& entry = entry_for(node);
  if (entry && dominators_.dominates(function[entry].block, block_)) {
    function[entry].flags &= node.flags | ~kPoisonFlags;
    ++function.uses(entry);
    return entry;
  }
  if (!entry) ++table_count_;
  if (id) function[id] = node;
  entry = id = id ? id : function.add(node, origin_);
  keep(id);
  if (table_count_ > table_.size() / 2) {
    for (const NodeId each : std::exchange(table_, function.arena.array<NodeId>(4 * table_.size())))
      if (each) entry_for(function[each]) = each;
  }
  return id;
}

NodeId& Builder::entry_for(const Node& node) {
  const size_t mask = table_.size() - 1;
  size_t at = hash_of(function.graph, node) & mask;
  while (table_[at] && !are_alike(function.graph, function[table_[at]], node)) at = (at + 1) & mask;
  return table_[at];
}

}  // namespace tessera::optimise
