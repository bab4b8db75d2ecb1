#pragma once

#include "machine/function_info.h"

namespace tessera {

// Fills the empty graph `lowered` with legal operations that do what `source` does. Loops in `source` may be
// rewritten first.
void lower(Graph& source, FunctionInfo& info, Graph& lowered);

}  // namespace tessera
