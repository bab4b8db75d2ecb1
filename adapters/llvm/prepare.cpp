#include "prepare.h"

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Intrinsics.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <map>

#include "options.h"

namespace tessera::adapter {
namespace {

// In LLVM a function's own features replace the machine's, whereas the core's option would override them.
void hand_down_features(const Job& job, Options& options) {
  const llvm::StringRef features = job.machine.getTargetFeatureString();
  if (features.empty()) return;
  bool has_code = false;
  for (llvm::Function& function : job.module) {
    if (function.isDeclarationForLinker()) continue;
    has_code = true;
    if (!function.hasFnAttribute("target-features")) function.addFnAttr("target-features", features);
  }
  if (!has_code) options.code.features = features;
}

// As in LLVM, a switch whose default is unreachable still gets no check of its range.
bool needs_trap(const llvm::BasicBlock& block, bool trusts_noreturn) {
  const llvm::Instruction* last = block.getTerminator();
  if (!llvm::isa<llvm::UnreachableInst>(last)) return false;
  if (const auto* call = llvm::dyn_cast_or_null<llvm::CallInst>(last->getPrevNode()))
    return !(trusts_noreturn && call->doesNotReturn());
  return std::ranges::none_of(block.users(), [&](const llvm::User* user) {
    if (const auto* choice = llvm::dyn_cast<llvm::SwitchInst>(user)) return choice->getDefaultDest() == &block;
    const auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(user);
    return invoke != nullptr && trusts_noreturn && invoke->doesNotReturn();
  });
}

// A trap would hide from the optimiser that no branch goes here.
bool is_only_a_promise(const llvm::BasicBlock& block) {
  return !block.isEntryBlock() && std::ranges::none_of(block, [](const llvm::Instruction& each) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&each);
    return call != nullptr && call->getIntrinsicID() == llvm::Intrinsic::not_intrinsic;
  });
}

void trap_where_unreachable(const Job& job, const Options& options) {
  // rustc always asks, and means only the places that are left after optimisation.
  const bool keeps_promises = options.optimises && job.host == Host::Rustc;
  for (llvm::Function& function : job.module) {
    if (function.isDeclaration() || function.hasFnAttribute(llvm::Attribute::Naked)) continue;
    for (llvm::BasicBlock& block : function) {
      if (!needs_trap(block, job.machine.Options.NoTrapAfterNoreturn)) continue;
      if (keeps_promises && is_only_a_promise(block)) continue;
      llvm::Function* trap = llvm::Intrinsic::getOrInsertDeclaration(&job.module, llvm::Intrinsic::trap);
      llvm::Instruction* last = block.getTerminator();
      llvm::CallInst::Create(trap, "", last->getIterator())->setDebugLoc(last->getDebugLoc());
    }
  }
}

// ThinLTO passes constants between modules as absolute symbols. The core would load them from the GOT, but gold turns
// such a load into an address relative to the code. So each gets a word of data.
void load_absolute_symbols(llvm::Module& module) {
  for (llvm::GlobalVariable& symbol : module.globals()) {
    if (!symbol.isAbsoluteSymbolRef()) continue;
    llvm::convertUsersOfConstantsToInstructions({&symbol});
    auto* word = new llvm::GlobalVariable(module, symbol.getType(), true, llvm::GlobalValue::PrivateLinkage, &symbol);
    std::map<llvm::Function*, llvm::Value*> loaded;
    for (llvm::Use& use : llvm::make_early_inc_range(symbol.uses())) {
      auto* user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
      if (user == nullptr) continue;
      llvm::Value*& value = loaded[user->getFunction()];
      if (value == nullptr)
        value = new llvm::LoadInst(symbol.getType(), word, "", user->getFunction()->front().begin());
      use.set(value);
    }
  }
}

}  // namespace

void prepare(const Job& job, Options& options) {
  hand_down_features(job, options);
  if (job.machine.Options.TrapUnreachable) trap_where_unreachable(job, options);
  if (job.host == Host::Linker) load_absolute_symbols(job.module);
  const std::string& assembly = job.module.getModuleInlineAsm();
  if (uses_intel_syntax(job.machine) && !assembly.empty())
    job.module.setModuleInlineAsm(".intel_syntax noprefix\n" + assembly + ".att_syntax\n");
}

}  // namespace tessera::adapter
