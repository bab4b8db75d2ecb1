#pragma once

#include "driver/compile.h"
#include "generate.h"

namespace tessera::adapter {

// Moves into the module those of the machine's options that IR can express. LLVM can still compile it afterwards.
void prepare(const Job& job, Options& options);

}  // namespace tessera::adapter
