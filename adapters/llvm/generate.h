#pragma once

#include <llvm/Support/CodeGen.h>

#include "entry.h"

namespace tessera::adapter {

// What the host would have given to LLVM's code generator.
struct Job {
  Host host;
  llvm::Module& module;
  llvm::TargetMachine& machine;
  llvm::CodeGenFileType type;
  llvm::raw_pwrite_stream& out;
  llvm::raw_pwrite_stream* split_debug = nullptr;
};

// Writes the code, or reports errors to the module's context. Returns false if LLVM is to do the job instead.
bool generate(const Job& job);

}  // namespace tessera::adapter
