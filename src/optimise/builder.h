// Puts pure nodes in the current block of a walk in dominator_order, unless they fold, combine, or are there already.
//
// A node is shared only where its block dominates the current one, and then keeps only the flags that both had.
#pragma once

#include "analysis/known_bits.h"
#include "optimise/conditions.h"

namespace tessera::optimise {

class Builder {
 public:
  Builder(Function& edited, const Dominators& dominators);

  void enter(BlockId block, const Arrival* only);
  // Gives the block the nodes that were kept or made since `enter`.
  void leave();

  // New nodes get the source location of this one.
  void stand_at(NodeId id) { origin_ = id; }
  NodeId make(Op op, Type type, std::initializer_list<NodeId> args, i64 imm = 0, u8 flags = 0) {
    return make(op, type, Nodes(args.begin(), args.size()), imm, flags);
  }
  NodeId make(Op op, Type type, Nodes args, i64 imm = 0, u8 flags = 0);
  NodeId constant(Type type, i64 value) { return function.constant(type, value); }
  // What stands for an old pure node, which may be itself.
  NodeId offer(NodeId id);
  // Likewise for a call whose result follows from its operands alone.
  NodeId offer_call(NodeId id);
  void keep(NodeId id) {
    function[id].block = block_;
    kept_.push_back(id);
  }

  Function& function;
  Conditions conditions;
  BitAnalysis bits;

 private:
  NodeId simplified(Node& node);
  NodeId share(const Node& node, NodeId id);
  NodeId& entry_for(const Node& node);

  const Dominators& dominators_;
  BlockId block_;
  NodeId origin_;
  Body kept_;
  std::span<NodeId> table_;  // open addressing; holds the newest of equal nodes
  u32 table_count_ = 0;
  u32 depth_ = 0;
};

// What the node is equal to, by facts that no rule can state; none if there is nothing simpler.
NodeId fold(Builder& builder, const Node& node);
// The same by the proved rules, for a node with no vectors.
NodeId combine(Builder& builder, const Node& root);

// Whether a pointer is known not to be null, wherever it is used.
bool is_never_null(const Function& function, NodeId pointer);

}  // namespace tessera::optimise
