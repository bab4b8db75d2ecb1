// _FORTIFY_SOURCE and the sanitiser of object sizes check only what llvm.objectsize knows. Tessera's optimiser knows
// the sizes of variables. LLVM's analysis also knows those of allocations, even where they vary, so it answers first.
#pragma once

#include <llvm/IR/PassManager.h>

namespace tessera::adapter {

bool asks_for_object_sizes(const llvm::Module& module);

// It leaves open the questions that it cannot answer, since inlining may yet show the object.
struct ObjectSizesPass : llvm::PassInfoMixin<ObjectSizesPass> {
  static bool isRequired() { return true; }  // NOLINT(readability-identifier-naming): LLVM's name
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses);
};

}  // namespace tessera::adapter
