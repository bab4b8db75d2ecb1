// A loop that sums ((total + a) + b) + c waits three times for each turn. With total + ((a + b) + c) it waits once.
#include <algorithm>

#include "lower/loop/loops.h"

namespace tessera {
namespace {

// A shorter chain of one-cycle operations is not worth the further register.
constexpr unsigned kLeastQuickLinks = 4, kLeastSlowLinks = 2, kMostLinks = 64;

bool is_associative(const Node& node) {
  if (node.op == Op::FAdd || node.op == Op::FMul) return node.has(kReassociate) && node.has(kNoSignedZeros);
  return node.type.is_integer() &&
         (node.op == Op::Add || node.op == Op::Mul || node.op == Op::Xor || node.op == Op::And || node.op == Op::Or);
}

class Chain {
 public:
  Chain(Graph& graph, const Table<NodeId, u32>& uses, NodeId phi, NodeId last)
      : graph_(graph), uses_(uses), phi_(phi), last_(last), links_(graph.arena) {}

  bool shorten() {
    const Op op = graph_[last_].op;
    if (uses_[phi_] != 1 || !graph_[last_].block || !is_associative(graph_[last_]) || !reaches_phi(last_)) return false;
    if (links_.size() < (op == Op::Mul || graph_[last_].type.is_float() ? kLeastSlowLinks : kLeastQuickLinks))
      return false;
    // Each link but the first now holds the sum without the total, and the last adds that.
    NodeId partial = other_operand(links_[0], phi_);
    for (u32 i = 1; i < links_.size(); ++i) {
      Node link = graph_[links_[i]];
      link.flags &= link.type.is_float() ? ~kNoNans : ~kPoisonFlags;
      link.arg[1] = other_operand(links_[i], links_[i - 1]);
      link.arg[0] = partial;
      graph_[partial = links_[i]] = link;
      if (links_[i] != last_) graph_.source_map.repurposed.push_back(links_[i]);
    }
    Node inner = graph_[last_];
    inner.block = {};
    const NodeId rest = graph_.nodes.add(inner);
    graph_[last_].arg[0] = phi_;
    graph_[last_].arg[1] = rest;
    graph_[links_[0]] = {.op = Op::Undef, .type = inner.type, .block = graph_[links_[0]].block};
    return true;
  }

 private:
  NodeId other_operand(NodeId link, NodeId one) const { return graph_[link].arg[graph_[link].arg[0] == one ? 1 : 0]; }

  // Lists the links on the way, first to last.
  bool reaches_phi(NodeId id) {
    if (++visits_ > kMostLinks) return false;
    for (const NodeId operand : graph_.args(id)) {
      const Node& node = graph_[operand];
      const bool is_link = node.op == graph_[last_].op && node.block == graph_[last_].block && is_associative(node) &&
                           uses_[operand] == 1;
      if (operand != phi_ && (!is_link || !reaches_phi(operand))) continue;
      links_.push_back(id);
      return true;
    }
    return false;
  }

  Graph& graph_;
  const Table<NodeId, u32>& uses_;
  NodeId phi_, last_;
  Vec<NodeId> links_;
  unsigned visits_ = 0;
};

}  // namespace

bool shorten_chains(Graph& source, const InnerLoops& loops, const Table<NodeId, u32>& uses) {
  bool has_changed = false;
  for (const InnerLoop& loop : loops.all()) {
    const Nodes phis = source[loop.header].phis;
    for (size_t i = 0; i < phis.size(); ++i) has_changed |= Chain(source, uses, phis[i], loop.back->args[i]).shorten();
  }
  return has_changed;
}

}  // namespace tessera
