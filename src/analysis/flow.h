// The shape of a graph's control flow: order, dominators, loops and how often each block runs.
#pragma once

#include "ir/dominators.h"

namespace tessera {

struct BlockFlow {
  BlockId dominator;    // the immediate one
  BlockId loop;         // the header of the innermost natural loop that holds the block; a header's is itself
  BlockId outer_loop;   // for a header, the header of the loop around its own
  u32 position = ~0U;   // in Flow::order
  u32 loop_depth = 0;   // counts loops with several entries too
  float frequency = 0;  // the entry's is one
  std::span<const BlockId> predecessors;  // reachable ones, once for each edge
};

struct Flow {
  explicit Flow(const Graph& graph) : dominators(graph), order(graph.arena), blocks(graph.arena, graph.blocks.size()) {}
  const BlockFlow& operator[](BlockId id) const { return blocks[id]; }

  Dominators dominators;
  Vec<BlockId> order;  // the reachable blocks in reverse postorder, each loop contiguous
  Table<BlockId, BlockFlow> blocks;
};

// Also leaves in each edge's weight its probability, estimated where the input gave none.
Flow analyse_flow(Graph& graph);
// Finds no loops, and takes every block to run once.
Flow plain_flow(const Graph& graph);

}  // namespace tessera
