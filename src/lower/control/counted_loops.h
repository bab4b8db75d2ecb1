#pragma once

#include "analysis/search.h"
#include "ir/dominators.h"
#include "machine/function_info.h"

namespace tessera {

// Strength reduction, on the source graph. Where a loop's counter serves only to index arrays and to end the loop, each
// array gets a pointer that steps through it, and the counter runs down to zero.
void step_pointers(Graph& source, const FunctionInfo& info, const DepthFirstSearch& search,
                   const Dominators& dominators);

}  // namespace tessera
