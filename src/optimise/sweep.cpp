// A node is live if it has an effect, or if a live node uses it; a phi uses its argument on each edge. So a cycle of
// values that only feed each other goes too. A lifetime marker keeps nothing alive, and goes with its alloca.
#include "optimise/costs.h"
#include "optimise/shape.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

class Sweeper {
 public:
  explicit Sweeper(Function& function)
      : function_(function),
        shape_(function),
        is_live_(function.arena, function.graph.nodes.size()),
        pending_(function.arena) {}

  void run() {
    for (const BlockId id : shape_.order) mark_effects(id);
    while (!pending_.empty()) follow(pending_.pop_back());
    for (const BlockId id : shape_.order) {
      drop_phis(id);
      Body& body = function_.body(id);
      body.resize(std::remove_if(body.begin(), body.end(), [&](NodeId node) { return !is_kept(node); }) - body.begin());
    }
  }

 private:
  void mark_effects(BlockId id) {
    for (u32 i = 0; const NodeId phi : function_[id].phis) function_[phi].imm = i++;
    const Body& body = function_.body(id);
    for (const NodeId node : body)
      if (has_effect(function_[node])) mark(node);
    if (function_.ending(id) == Op::Continue) mark(body[body.size() - 2]);
  }

  bool has_effect(const Node& node) const {
    if (!node.has(kHasEffect) || node.op == Op::Alloca) return false;
    if (node.op == Op::Intrinsic && is_marker(function_.known(node))) return false;
    return !is_idle_call(function_, node);
  }

  void mark(NodeId id) {
    if (is_live_[id]) return;
    is_live_[id] = true;
    function_.uses(id) = 0;
    if (function_[id].count != 0 || function_[id].op == Op::Phi) pending_.push_back(id);
  }

  void use(NodeId& operand) {
    operand = function_.resolve(operand);
    mark(operand);
    ++function_.uses(operand);
  }

  void follow(NodeId id) {
    const Node& node = function_[id];
    if (node.op == Op::Phi) {
      for (const Arrival& arrival : shape_.arrivals(node.block)) use(arrival.edge->args[node.imm]);
    } else {
      for (NodeId& operand : function_.graph.mutable_args(id)) use(operand);
    }
  }

  bool is_kept(NodeId id) {
    const Node& node = function_[id];
    if (is_live_[id] || node.op == Op::Note) return true;
    if (node.op != Op::Intrinsic || !is_marker(function_.known(node))) return false;
    function_.resolve_operands(id);
    const NodeId object = function_.graph.args(node).back();
    if (!is_live_[object]) return false;
    ++function_.uses(object);
    return true;
  }

  void drop_phis(BlockId id) {
    const std::span<NodeId> phis = function_[id].phis;
    size_t kept = 0;
    for (size_t i = 0; i < phis.size(); ++i) {
      if (!is_live_[phis[i]]) continue;
      if (kept != i)
        for (const Arrival& arrival : shape_.arrivals(id)) arrival.edge->args[kept] = arrival.edge->args[i];
      phis[kept++] = phis[i];
    }
    if (kept == phis.size()) return;
    function_[id].phis = phis.first(kept);
    for (const Arrival& arrival : shape_.arrivals(id)) arrival.edge->args = arrival.edge->args.first(kept);
  }

  Function& function_;
  const Shape shape_;
  Table<NodeId, bool> is_live_;
  Vec<NodeId> pending_;
};

}  // namespace

void sweep(Function& function) { Sweeper(function).run(); }

}  // namespace tessera::optimise
