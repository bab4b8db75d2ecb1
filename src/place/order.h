#pragma once

#include "ir/graph.h"

namespace tessera {

// In each long stretch of a scheduled block that has no effect, computes a value that has one use just before that use,
// if that frees a register. Legalisation does each step for all lanes or limbs in turn, which keeps them all alive.
void shorten_lives(Graph& graph, BlockId block, const Table<NodeId, u32>& uses, Table<NodeId, u8>& scratch);

}  // namespace tessera
