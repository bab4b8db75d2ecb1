// Graphs and modules as text, for people and for tests.
#pragma once

#include <functional>
#include <string>

#include "ir/graph.h"

namespace tessera {

// Names an operation from Op::FirstTarget on.
using OpNamer = std::function<std::string_view(Op)>;
// Is told where in the text each node's line starts.
using LineObserver = std::function<void(NodeId, size_t offset)>;

// Prints a source graph, or a lowered one before or after placement. Nodes are numbered in the order printed, and those
// that belong to no block are spelled out where they are used, so the text does not depend on the order of creation.
std::string print_graph(const Graph& graph, const Module& module, const OpNamer& name_target_op = {},
                        const LineObserver& observe = {});

// Everything but the function bodies.
std::string print_module(const Module& module);

}  // namespace tessera
