// Messages about the user's source, from what compiling the functions has noted.
#pragma once

#include <vector>

#include "finish/emit/emit.h"
#include "machine/diagnostic.h"

namespace tessera {

// Calls that are forbidden and frames that are too large, in source order.
void diagnose_functions(const EmittedModule& emitted, std::vector<Diagnostic>& diagnostics);

// As it is told where no front end does that, but for its place and whether it is an error.
std::string describe(const Diagnostic& diagnostic);

}  // namespace tessera
