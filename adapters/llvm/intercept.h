// The way into hosts that ask no plugin before they make code.
#pragma once

#include "generate.h"

namespace tessera::adapter {

// As entry.h describes them.
void intercept_machine(llvm::TargetMachine& machine, Host host);
void intercept_targets(Host host);

// Runs LLVM's own code generator, whether or not the machine is intercepted.
void generate_with_llvm(const Job& job);

}  // namespace tessera::adapter
