#pragma once

#include "place/place.h"

namespace tessera {

// Moves out of loops the pure nodes that would give the same in each turn, as far as registers are likely to be free.
// Every live node must have its block, and each block its count.
void hoist_from_loops(Graph& graph, const FunctionInfo& info, const Flow& flow, const Table<NodeId, u32>& uses);

// In a block that leads back to a loop's header, moves the steps of its phis as late as they can go. A phi and its next
// value can then share a register, and the last step's flags can end the loop.
void step_last(Graph& graph, BlockId latch, const Edge& back, const Table<NodeId, u32>& uses);

}  // namespace tessera
