#include "object_sizes.h"

#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Scalar/SROA.h>

#include <algorithm>
#include <vector>

namespace tessera::adapter {
namespace {

std::vector<llvm::IntrinsicInst*> questions_in(llvm::Function& function) {
  std::vector<llvm::IntrinsicInst*> questions;
  for (llvm::Instruction& each : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&each);
    if (call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::objectsize) questions.push_back(call);
  }
  return questions;
}

// The second argument asks for a lower bound rather than an upper one.
bool says_nothing(const llvm::IntrinsicInst& question, const llvm::Value& answer) {
  const auto* size = llvm::dyn_cast<llvm::ConstantInt>(&answer);
  if (size == nullptr) return false;
  return llvm::cast<llvm::ConstantInt>(question.getArgOperand(1))->isOne() ? size->isZero() : size->isMinusOne();
}

}  // namespace

bool asks_for_object_sizes(const llvm::Module& module) {
  return std::ranges::any_of(module, [](const llvm::Function& function) {
    return function.getIntrinsicID() == llvm::Intrinsic::objectsize && !function.use_empty();
  });
}

llvm::PreservedAnalyses ObjectSizesPass::run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses) {
  llvm::FunctionAnalysisManager& functions =
      analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(module).getManager();
  for (llvm::Function& function : module) {
    if (function.hasOptNone() || questions_in(function).empty()) continue;
    // The analysis follows values, and a front end keeps its pointers in memory.
    functions.invalidate(function, llvm::SROAPass(llvm::SROAOptions::PreserveCFG).run(function, functions));
    const llvm::TargetLibraryInfo& library = functions.getResult<llvm::TargetLibraryAnalysis>(function);
    for (llvm::IntrinsicInst* question : questions_in(function)) {
      llvm::Value* answer = llvm::lowerObjectSizeCall(question, module.getDataLayout(), &library, true);
      if (says_nothing(*question, *answer)) continue;
      question->replaceAllUsesWith(answer);
      question->eraseFromParent();
    }
  }
  return llvm::PreservedAnalyses::none();
}

}  // namespace tessera::adapter
