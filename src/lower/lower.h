#pragma once

#include "analysis/flow.h"
#include "machine/function_info.h"

namespace tessera {

// Fills the empty graph `lowered` with legal operations that do what `source` does.
void lower(const Graph& source, FunctionInfo& info, Graph& lowered);

struct Placement {
  Flow flow;
  Table<NodeId, u32> uses;  // by live nodes and edges
};

// Drops dead nodes and phis, gives every other node but the floating ones its block, and fills in the schedule.
Placement place(Graph& lowered, const FunctionInfo& info);

}  // namespace tessera
