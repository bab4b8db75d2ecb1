// The options that reach only the code generator. Each is honoured, known to be harmless, or refused.
#pragma once

#include "driver/compile.h"
#include "generate.h"

namespace tessera::adapter {

// Throws a refusal. It leaves out what prepare.cpp moves into the module.
Options translate_options(const Job& job);

bool uses_intel_syntax(const llvm::TargetMachine& machine);

// Whether Tessera may go on though this option of LLVM's own, as from -mllvm, was given.
bool is_known_flag(std::string_view name, Host host);

// Whether one of those was given that steers LLVM's optimiser, rather than its instrumentation.
bool has_flags_for_the_optimiser();

}  // namespace tessera::adapter
