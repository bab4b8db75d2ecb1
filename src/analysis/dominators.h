// A depth-first search of a graph's blocks, and the dominator tree that follows from it.
#pragma once

#include "ir/graph.h"

namespace tessera {

class Dominators {
 public:
  static constexpr u32 kUnreached = ~0U;

  struct Entry {
    BlockId dominator;               // the immediate one
    u32 number = kUnreached;         // in the search's preorder
    u32 last_descendant = 0;         // the highest number below it in the search
    std::span<BlockId> predecessors;  // reachable ones, once for each edge
  };

  explicit Dominators(const Graph& graph);

  const Entry& operator[](BlockId id) const { return entries_[id]; }
  bool is_reachable(BlockId id) const { return entries_[id].number != kUnreached; }
  // Whether the search reached `block` by way of `ancestor`, or they are the same.
  bool descends_from(BlockId block, BlockId ancestor) const {
    return entries_[block].number >= entries_[ancestor].number &&
           entries_[block].number <= entries_[ancestor].last_descendant;
  }

  Vec<BlockId> preorder;
  Vec<BlockId> reverse_postorder;

 private:
  Vec<u32> search(const Graph& graph);
  void list_predecessors(const Graph& graph);
  void find_dominators(Arena& arena, const Vec<u32>& parents);

  Table<BlockId, Entry> entries_;
};

}  // namespace tessera
