// A function's control flow at one moment. It stays true of the blocks that it lists while steps only take edges away.
#pragma once

#include "ir/dominators.h"
#include "optimise/function.h"
#include "support/error.h"

namespace tessera::optimise {

struct Arrival {
  BlockId from;
  Edge* edge;
};

class Shape {
 public:
  // Most steps change no edge, and then the last shape serves again.
  explicit Shape(Function& function);

  // From the blocks that can be reached, in their order.
  std::span<const Arrival> arrivals(BlockId id) const { return arrivals_[id]; }

  Vec<BlockId> order;  // the blocks that can be reached, in reverse postorder

 private:
  void find(Function& function);

  Table<BlockId, std::span<Arrival>> arrivals_;
};

// As Dominators(function.graph), and as seldom worked out as a shape.
Dominators dominators_of(Function& function);

// The number of the edge that a switch on a value of at most 64 bits takes.
u32 edge_for_case(const Function& function, const Node& choice, i64 value);

// A preorder of the dominator tree, with siblings in reverse postorder. A block comes after each predecessor, but for
// those that close a loop or enter one that has several entries.
Vec<BlockId> dominator_order(const Function& function, const Shape& shape, const Dominators& dominators);

}  // namespace tessera::optimise
