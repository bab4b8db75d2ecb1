#pragma once

#include "analysis/flow.h"
#include "machine/function_info.h"

namespace tessera {

struct Placement {
  Flow flow;
  Table<NodeId, u32> uses;  // by live nodes and edges
};

// Drops dead nodes and phis, gives every other node but the floating ones its block, and fills in the schedule.
// Empties the constants and jump tables that nothing uses, and moves the labels of unreachable blocks to the entry.
Placement place(Graph& lowered, FunctionInfo& info);

}  // namespace tessera
