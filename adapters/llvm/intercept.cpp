// Every host gets its code generator from TargetMachine::addPassesToEmitFile. That entry of the machine's virtual table
// is replaced by one that adds a single pass, which runs Tessera. The entry is found by its value, and all targets
// inherit the same one, so a fallback can call it by name.
#include "intercept.h"

#include <dlfcn.h>
#include <llvm/Analysis/RuntimeLibcallInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/CodeGen/CodeGenTargetMachineImpl.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/CommandLine.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>

extern "C" void LLVMAddAnalysisPasses(llvm::TargetMachine* machine, llvm::legacy::PassManagerBase* passes);

namespace tessera::adapter {
namespace {

constexpr const char* kAddPasses =
    "_ZN4llvm24CodeGenTargetMachineImpl19addPassesToEmitFileERNS_6legacy15PassManagerBaseERNS_17raw_pwrite_streamEPS4_"
    "NS_15CodeGenFileTypeEbPNS_28MachineModuleInfoWrapperPassE";

// The functions that LLVM calls take no context, and a process is one host.
std::atomic<Host> process_host;

class GeneratePass : public llvm::ModulePass {
 public:
  GeneratePass(llvm::TargetMachine& machine, llvm::CodeGenFileType type, llvm::raw_pwrite_stream& out,
               llvm::raw_pwrite_stream* split_debug)
      : ModulePass(identity), machine_(machine), type_(type), out_(out), split_debug_(split_debug) {}

  llvm::StringRef getPassName() const override { return "Tessera"; }

  bool runOnModule(llvm::Module& module) override {
    const Job job{process_host, module, machine_, type_, out_, split_debug_};
    if (!generate(job)) generate_with_llvm(job);
    return true;
  }

 private:
  static inline char identity = 0;

  llvm::TargetMachine& machine_;
  llvm::CodeGenFileType type_;
  llvm::raw_pwrite_stream& out_;
  llvm::raw_pwrite_stream* split_debug_;
};

bool add_passes(llvm::TargetMachine* machine, llvm::legacy::PassManagerBase& passes, llvm::raw_pwrite_stream& out,
                llvm::raw_pwrite_stream* split_debug, llvm::CodeGenFileType type, bool /*skips_verifier*/,
                llvm::MachineModuleInfoWrapperPass*) {
  passes.add(new GeneratePass(*machine, type, out, split_debug));
  return false;
}

// Copies of the registry's entries, from before their constructors were replaced.
std::map<const llvm::Target*, llvm::Target>& original_targets() {
  static std::map<const llvm::Target*, llvm::Target> targets;
  return targets;
}

llvm::TargetMachine* create_machine(const llvm::Target& target, const llvm::Triple& triple, llvm::StringRef cpu,
                                    llvm::StringRef features, const llvm::TargetOptions& options,
                                    std::optional<llvm::Reloc::Model> relocation,
                                    std::optional<llvm::CodeModel::Model> model, llvm::CodeGenOptLevel level,
                                    bool for_jit) {
  llvm::TargetMachine* machine = original_targets().at(&target).createTargetMachine(triple, cpu, features, options,
                                                                                    relocation, model, level, for_jit);
  if (machine != nullptr) intercept_machine(*machine, process_host);
  return machine;
}

// Devirtualisation makes branch funnels unasked, though only code with retpolines calls them. Tessera has neither.
void forbid_branch_funnels() {
  llvm::cl::Option* limit = llvm::cl::getRegisteredOptions().lookup("wholeprogramdevirt-branch-funnel-threshold");
  if (limit != nullptr && limit->getNumOccurrences() == 0) limit->addOccurrence(0, limit->ArgStr, "0");
}

}  // namespace

void intercept_machine(llvm::TargetMachine& machine, Host host) {
  constexpr size_t kMostEntries = 64;
  static std::mutex mutex;
  static void* const original = dlsym(RTLD_DEFAULT, kAddPasses);
  void* const replacement = reinterpret_cast<void*>(add_passes);
  const std::lock_guard lock(mutex);
  process_host = host;
  void** const table = *reinterpret_cast<void***>(&machine);
  void** const entry =
      std::find_if(table, table + kMostEntries, [&](void* each) { return each == original || each == replacement; });
  if (entry == table + kMostEntries) return;  // a target with a generator of its own, such as DirectX
  if (*entry == replacement) return;
  const uintptr_t page_size = sysconf(_SC_PAGESIZE);
  void* const page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(entry) & -page_size);
  if (mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0)
    llvm::reportFatalUsageError("tessera: cannot replace LLVM's code generator");
  *entry = replacement;
}

void intercept_targets(Host host) {
  process_host = host;
  forbid_branch_funnels();
  for (const llvm::Target& target : llvm::TargetRegistry::targets()) {
    if (target.hasTargetMachine() && original_targets().try_emplace(&target, target).second)
      llvm::TargetRegistry::RegisterTargetMachine(const_cast<llvm::Target&>(target), create_machine);
  }
}

void generate_with_llvm(const Job& job) {
  const llvm::Triple& triple = job.module.getTargetTriple();
  const llvm::TargetOptions& options = job.machine.Options;
  llvm::legacy::PassManager passes;
  LLVMAddAnalysisPasses(&job.machine, &passes);
  passes.add(new llvm::TargetLibraryInfoWrapperPass(llvm::TargetLibraryInfoImpl(triple, options.VecLib)));
  passes.add(new llvm::RuntimeLibraryInfoWrapper(triple, options.ExceptionModel, options.FloatABIType,
                                                 options.EABIVersion, options.MCOptions.ABIName, options.VecLib));
  auto& machine = static_cast<llvm::CodeGenTargetMachineImpl&>(job.machine);
  if (machine.CodeGenTargetMachineImpl::addPassesToEmitFile(passes, job.out, job.split_debug, job.type))
    llvm::reportFatalUsageError("LLVM cannot write this kind of file for the target");
  passes.run(job.module);
}

}  // namespace tessera::adapter
