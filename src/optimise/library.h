// Calls of the C library whose result follows from constants.
#pragma once

#include "optimise/builder.h"

namespace tessera::optimise {

// The result, which makes the call needless; none if it is not known.
NodeId evaluate_library_call(Builder& builder, const Node& call, Known known);

// The intrinsic that does the work of a _FORTIFY_SOURCE routine whose check cannot fail; none for any other call.
SymbolId unchecked_intrinsic(const Function& function, const Node& call, Known known);

// So that -fno-builtin holds for a function's calls wherever they are inlined.
void mark_calls_that_are_no_builtins(Function& function);

}  // namespace tessera::optimise
