// The innermost loops of a source graph that have one way in and one way back, and are small enough to study.
#pragma once

#include "analysis/search.h"
#include "ir/dominators.h"

namespace tessera {

struct InnerLoop {
  BlockId header;
  BlockId latch;
  Edge* entry = nullptr;
  Edge* back = nullptr;
  std::span<const BlockId> blocks;  // each after those that dominate it
  bool has_calls = false;
  // It runs until the latch's branch ends it: there is no other exit, and no effect but plain stores.
  bool is_plain = true;
};

class InnerLoops {
 public:
  InnerLoops(Graph& graph, const DepthFirstSearch& search, const Dominators& dominators);

  // Each comes after those that dominate it.
  std::span<const InnerLoop> all() const { return loops_; }
  // The header of the one that holds the block, if any does. `block` may be none.
  BlockId around(BlockId block) const { return block && !loops_.empty() ? headers_[block] : BlockId(); }
  bool holds(const InnerLoop& loop, BlockId block) const { return around(block) == loop.header; }

 private:
  bool gather(InnerLoop& loop);
  void describe(InnerLoop& loop) const;

  Graph& graph_;
  const DepthFirstSearch& search_;
  const Dominators& dominators_;
  Vec<InnerLoop> loops_;
  Table<BlockId, BlockId> headers_;
};

// If the block heads a loop that one edge enters: the block that this edge leaves. Every edge into it must be a plain
// jump, a branch or a case of a switch.
BlockId sole_entrance(const Graph& graph, const DepthFirstSearch& search, const Dominators& dominators, BlockId header);

}  // namespace tessera
