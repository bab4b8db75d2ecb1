// What the branches that lead to a block say of integers and pointers there.
#pragma once

#include "optimise/shape.h"

namespace tessera::optimise {

// Of scalars. A constant stands on the right.
struct Comparison {
  Op op;
  NodeId left, right;
};

// What holds on an edge of `from` is added to `out`.
void facts_of_edge(Function& function, BlockId from, const Edge& edge, Vec<Comparison>& out);

// The answer to `question` if `fact` settles it.
std::optional<bool> implied(const Function& function, const Comparison& fact, const Comparison& question);
// Likewise, for a comparison with a constant whose left side lies from `least` to `greatest`, unsigned.
std::optional<bool> implied_by_bounds(const Function& function, u64 least, u64 greatest, const Comparison& question);

// The facts of the blocks that dominate the current one, on a walk in dominator_order.
class Conditions {
 public:
  Conditions(Function& function, const Dominators& dominators)
      : function_(function),
        dominators_(dominators),
        latest_(function.arena),
        facts_(function.arena),
        found_(function.arena) {}

  // `only` is the one way into the block, or null.
  void enter(BlockId block, const Arrival* only);
  std::optional<bool> decide(const Comparison& question) const;
  // The constant that an integer is known to equal, or else itself.
  NodeId value_of(NodeId id) const { return id.index < latest_.size() && latest_[id] != 0 ? equal_constant(id) : id; }

 private:
  struct Fact {
    Comparison comparison;
    BlockId block;
    u32 earlier;  // about the same left side
  };

  void add(const Comparison& comparison, BlockId block);
  NodeId equal_constant(NodeId id) const;

  Function& function_;
  const Dominators& dominators_;
  Table<NodeId, u32> latest_;  // one more than a place in facts_, or zero
  Vec<Fact> facts_;
  Vec<Comparison> found_;
};

}  // namespace tessera::optimise
