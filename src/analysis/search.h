// A depth-first search of a graph's blocks.
#pragma once

#include "ir/graph.h"

namespace tessera {

class DepthFirstSearch {
 public:
  static constexpr u32 kUnreached = ~0U;

  struct Entry {
    u32 number = kUnreached;          // in the search's preorder
    u32 last_descendant = 0;          // the highest number below it in the search
    std::span<BlockId> predecessors;  // reachable ones, once for each edge
  };

  explicit DepthFirstSearch(const Graph& graph);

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
  void search(const Graph& graph);
  void list_predecessors(const Graph& graph);

  Table<BlockId, Entry> entries_;
};

}  // namespace tessera
