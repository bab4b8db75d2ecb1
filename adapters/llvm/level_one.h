// At level 1 Tessera's optimiser takes the place of LLVM's.
#pragma once

#include "generate.h"

namespace tessera::adapter {

// As entry.h describes it.
llvm::ModulePassManager build_level_one(llvm::PassBuilder& builder, BuildPipeline original);

// Whether that pipeline left the module for Tessera to optimise. It says so only once.
bool take_unoptimised_mark(llvm::Module& module);

// Makes up for that, where Tessera turns out not to do the job.
void optimise_with_llvm(const Job& job);

}  // namespace tessera::adapter
