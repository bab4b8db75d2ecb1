// The part of flow analysis that estimates how often each edge is taken and each block runs.
#pragma once

#include "analysis/flow.h"

namespace tessera {

// `flow` has its order and all its loops, those with several entries too. For a header, `loop_end` is the position
// after the last block of its loop.
void estimate_frequencies(Graph& graph, Flow& flow, const Table<BlockId, u32>& loop_end);

}  // namespace tessera
