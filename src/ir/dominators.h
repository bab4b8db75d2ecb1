// The dominator tree of a graph's blocks.
#pragma once

#include "ir/graph.h"

namespace tessera {

class Dominators {
 public:
  // Needs only the graph's edges. Takes O(e log n) time whatever the shape.
  explicit Dominators(const Graph& graph);

  bool is_reachable(BlockId block) const { return places_[block.index].size != 0; }
  // None for the entry and for unreachable blocks.
  BlockId immediate(BlockId block) const { return places_[block.index].parent; }
  // A reachable block dominates itself. An unreachable one neither dominates nor is dominated.
  bool dominates(BlockId above, BlockId below) const {
    return places_[below.index].first - places_[above.index].first < places_[above.index].size;
  }
  // A reachable block's place in a preorder of the tree, and the place after the last block that it dominates.
  u32 first_place(BlockId block) const { return places_[block.index].first; }
  u32 end_place(BlockId block) const { return places_[block.index].first + places_[block.index].size; }

 private:
  // A block's subtree is the `size` blocks from `first` on, in a preorder of the tree.
  struct Place {
    BlockId parent;
    u32 first = ~0U;
    u32 size = 0;
  };
  std::span<Place> places_;
};

}  // namespace tessera
