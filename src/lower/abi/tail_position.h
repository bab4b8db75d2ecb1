#pragma once

#include "ir/graph.h"

namespace tessera {

// Whether the function does nothing after `call` but return its value, undef or nothing. `rest` is what follows the
// call in its block; the return may also stand alone in the block that this one jumps to. With
// `or_never_returns`, `unreachable` will do for the return.
bool is_in_tail_position(const Module& module, const Graph& source, NodeId call, Nodes rest, bool or_never_returns);

}  // namespace tessera
