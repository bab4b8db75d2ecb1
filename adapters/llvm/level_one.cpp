// The host runs its pipeline for level 0. By LLVM's own design that has all that a module needs to be right, such as
// the lowering of coroutines, and every sanitiser and profiler that was asked for. A mark on the module then tells the
// generator to optimise it. A module that asks for something that only LLVM's optimiser does gets that instead.
#include "level_one.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/IPO/ElimAvailExtern.h>

#include <algorithm>
#include <utility>

#include "driver/targets.h"
#include "object_sizes.h"
#include "options.h"
#include "support/error.h"

namespace tessera::adapter {
namespace {

constexpr const char* kMark = "tessera.unoptimised";

// As from `#pragma unroll` or `#pragma omp simd`. A switch that is off, or a count of one, only forbids.
bool asks_for_transformation(const llvm::MDOperand& operand) {
  const auto* property = llvm::dyn_cast_or_null<llvm::MDNode>(operand.get());
  if (property == nullptr || property->getNumOperands() == 0) return false;
  const auto* key = llvm::dyn_cast_or_null<llvm::MDString>(property->getOperand(0).get());
  if (key == nullptr) return false;
  const llvm::StringRef name = key->getString();
  const auto* value = property->getNumOperands() == 2
                          ? llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(property->getOperand(1))
                          : nullptr;
  if (name.ends_with(".enable") || name.ends_with(".full")) return value == nullptr || !value->isZero();
  return (name.ends_with(".count") || name.ends_with(".width")) && value != nullptr && value->getValue().ugt(1);
}

bool has_loop_pragmas(const llvm::Module& module) {
  for (const llvm::Function& function : module) {
    for (const llvm::BasicBlock& block : function) {
      const llvm::MDNode* loop = block.back().getMetadata(llvm::LLVMContext::MD_loop);
      if (loop != nullptr && std::ranges::any_of(loop->operands(), asks_for_transformation)) return true;
    }
  }
  return false;
}

bool wants_reports(llvm::LLVMContext& context) {
  return context.getDiagHandlerPtr()->isAnyRemarkEnabled() || context.getLLVMRemarkStreamer() != nullptr ||
         context.getMisExpectWarningRequested();
}

bool has_known_target(const llvm::Module& module) {
  try {
    find_target(module.getTargetTriple().str(), "");
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool needs_llvms_optimiser(const llvm::Module& module) {
  return !has_known_target(module) || wants_reports(module.getContext()) || has_flags_for_the_optimiser() ||
         has_loop_pragmas(module);
}

// Only a derived class sees the list of passes.
class LevelZero : public llvm::ModulePassManager {
 public:
  explicit LevelZero(llvm::PassBuilder& builder)
      : llvm::ModulePassManager(builder.buildO0DefaultPipeline(llvm::OptimizationLevel::O0)) {}

  bool has_additions() const {
    llvm::PassBuilder plain;
    return Passes.size() != LevelZero(plain).Passes.size();
  }

  // Tessera's is quicker, since it folds a callee before it copies it.
  void remove_inliner() { std::erase_if(Passes, is_inliner); }

  template <class Pass>
  void add_after_inliner(Pass pass) {
    const auto inliner = std::ranges::find_if(Passes, is_inliner);
    const auto place = inliner == Passes.end() ? 0 : inliner - Passes.begin() + 1;
    addPass(std::move(pass));
    std::rotate(Passes.begin() + place, Passes.end() - 1, Passes.end());
  }

 private:
  static bool is_inliner(const std::unique_ptr<PassConceptT>& pass) { return pass->name() == "AlwaysInlinerPass"; }
};

// Coverage puts a function's private counters in its comdat. A copy of its code elsewhere would refer to them after
// the linker has chosen another object's group.
void keep_code_with_its_counters(llvm::Module& module) {
  for (const llvm::GlobalVariable& variable : module.globals()) {
    const llvm::Comdat* group = variable.getComdat();
    if (group == nullptr || !variable.hasLocalLinkage() || group->getSelectionKind() == llvm::Comdat::NoDeduplicate)
      continue;
    for (llvm::GlobalObject* member : group->getUsers()) {
      auto* function = llvm::dyn_cast<llvm::Function>(member);
      if (function == nullptr) continue;
      function->removeFnAttr(llvm::Attribute::AlwaysInline);
      function->addFnAttr(llvm::Attribute::NoInline);
    }
  }
}

// The choice depends on the module, which the host shows only to a pass. Its builder outlives the run.
class LevelOnePass : public llvm::PassInfoMixin<LevelOnePass> {
 public:
  LevelOnePass(llvm::PassBuilder& builder, BuildPipeline original) : builder_(builder), original_(original) {}

  static bool isRequired() { return true; }  // NOLINT(readability-identifier-naming): LLVM's name

  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses) {
    if (needs_llvms_optimiser(module))
      return original_(builder_, llvm::OptimizationLevel::O1, llvm::ThinOrFullLTOPhase::None).run(module, analyses);
    LevelZero passes(builder_);
    const bool instruments = passes.has_additions(), measures = asks_for_object_sizes(module);
    if (measures) passes.add_after_inliner(ObjectSizesPass());
    // Sanitisers skip a body that another module defines, so Tessera would inline it without its checks.
    if (instruments) passes.add_after_inliner(llvm::EliminateAvailableExternallyPass());
    // An always_inline function is instrumented as its caller asks, and measures its caller's objects.
    if (!instruments && !measures) passes.remove_inliner();
    passes.run(module, analyses);
    if (instruments) keep_code_with_its_counters(module);
    module.getOrInsertNamedMetadata(kMark);
    return llvm::PreservedAnalyses::none();
  }

 private:
  llvm::PassBuilder& builder_;
  BuildPipeline original_;
};

}  // namespace

llvm::ModulePassManager build_level_one(llvm::PassBuilder& builder, BuildPipeline original) {
  llvm::ModulePassManager passes;
  passes.addPass(LevelOnePass(builder, original));
  return passes;
}

bool take_unoptimised_mark(llvm::Module& module) {
  llvm::NamedMDNode* mark = module.getNamedMetadata(kMark);
  if (mark == nullptr) return false;
  module.eraseNamedMetadata(mark);
  return true;
}

// The builder is a new one, so nothing is instrumented twice.
void optimise_with_llvm(const Job& job) {
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = tuning.LoopInterleaving = tuning.LoopVectorization = false;  // as the hosts' level 1
  llvm::PassBuilder builder(&job.machine, tuning);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager cycles;
  llvm::ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(cycles);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, cycles, modules);
  const llvm::OptimizationLevel level = llvm::OptimizationLevel::O1;
  builder.buildModuleSimplificationPipeline(level, llvm::ThinOrFullLTOPhase::None).run(job.module, modules);
  builder.buildModuleOptimizationPipeline(level, llvm::ThinOrFullLTOPhase::None).run(job.module, modules);
}

}  // namespace tessera::adapter
