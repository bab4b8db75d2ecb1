#pragma once

#include "machine/function_info.h"

namespace tessera {

// Fills the empty graph `lowered` with legal operations that do what `source` does. Loops in `source` may be
// rewritten first. Fails if the function asks for something that cannot be done.
//
// With `aligns_by_hand`, a variable that wants more alignment than the stack has gets a padded slot, so that the frame
// needs no base pointer.
void lower(Graph& source, FunctionInfo& info, Graph& lowered, bool aligns_by_hand);

}  // namespace tessera
