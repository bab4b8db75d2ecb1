// libtessera-plugin.so: what a host loads, as a pass plugin or by LD_PRELOAD. It loads the generator once there is code
// to make and the host's LLVM is known to be the right one. It needs only the C library, so it is harmless in the other
// programs that inherit LD_PRELOAD.
//
// Only clang and flang call a plugin before code generation. For the other hosts, it stands in for one function of
// LLVM's that they call shortly before, and then passes the call on. It stands in for the builder of level 1's
// pipeline in the same way, since a plugin can only add passes.
#include <dlfcn.h>
#include <link.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/Plugins/PassPlugin.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "entry.h"
#include "fallback.h"
#include "optimiser_choice.h"

namespace tessera::adapter {
namespace {

constexpr const char* kWrongLlvm = "it is not version " TESSERA_LLVM_VERSION;

// dladdr would also search all of LLVM's symbols.
const char* file_of(const void* address) {
  dl_find_object found{};
  return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map->l_name : "";
}

// The definition that the code at `caller` would use without this library. A linker's plugin has a scope of its own.
void* find_in_host(const char* name, const void* caller) {
  if (void* found = dlsym(RTLD_NEXT, name)) return found;
  return dlsym(dlopen(file_of(caller), RTLD_LAZY | RTLD_NOLOAD), name);
}

bool is_known_llvm(void* get_version) {
  unsigned major = 0, minor = 0, patch = 0;
  if (get_version != nullptr)
    reinterpret_cast<void (*)(unsigned*, unsigned*, unsigned*)>(get_version)(&major, &minor, &patch);
  return major == LLVM_VERSION_MAJOR && minor == LLVM_VERSION_MINOR;
}

std::nullptr_t step_aside(const char* reason) {
  const Fallback fallback = chosen_fallback();
  static constinit std::atomic_flag is_noted;
  if (fallback == Fallback::Quiet || is_noted.test_and_set()) return nullptr;
  const bool goes_on = fallback == Fallback::Note;
  std::fprintf(stderr, "tessera: %s: the LLVM of %s is not supported: %s%s\n", goes_on ? "note" : "error",
               program_invocation_short_name, reason, goes_on ? "; LLVM makes the code" : "");
  if (!goes_on) _exit(EXIT_FAILURE);
  return nullptr;
}

// Null if the host must make its own code.
const Entries* generator(void* get_version) {
  if (!is_known_llvm(get_version)) return step_aside(kWrongLlvm);
  // The generator names no library, and finds its host's LLVM in the global scope.
  dlopen(file_of(get_version), RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
  void* library = dlopen("$ORIGIN/" TESSERA_GENERATOR, RTLD_NOW);
  if (library == nullptr) return step_aside(dlerror());  // NOLINT(concurrency-mt-unsafe): it is per thread
  return static_cast<const Entries*>(dlsym(library, "tessera_entries"));
}

bool generate(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type,
              llvm::raw_pwrite_stream& out) {
  const Entries* entries = generator(dlsym(RTLD_DEFAULT, "LLVMGetVersion"));
  return entries != nullptr && entries->generate(module, machine, type, out);
}

bool may_optimise() {
  const char* choice = std::getenv(kOptimiserVariable);  // NOLINT(concurrency-mt-unsafe): hosts do not set it
  return choice != nullptr && choice == kOwnOptimiser;
}

void intercept_targets(Host host, const void* caller) {
  if (const Entries* entries = generator(find_in_host("LLVMGetVersion", caller))) entries->intercept_targets(host);
}

}  // namespace
}  // namespace tessera::adapter

using namespace tessera::adapter;

#define TESSERA_COUNT_TASKS "_ZNK4llvm3lto3LTO11getMaxTasksEv"
#define TESSERA_LIST_IMPORTS \
  "_ZN4llvm3lto14initImportListERKNS_6ModuleERKNS_18ModuleSummaryIndexERNS_16FunctionImporter11ImportMapTyE"
#define TESSERA_BUILD_PIPELINE \
  "_ZN4llvm11PassBuilder29buildPerModuleDefaultPipelineENS_17OptimizationLevelENS_18ThinOrFullLTOPhaseE"

// Clang, flang and rustc call it for a module that is not bound for link-time optimisation.
[[gnu::visibility("default")]] llvm::ModulePassManager build_pipeline(
    llvm::PassBuilder& builder, llvm::OptimizationLevel level,
    llvm::ThinOrFullLTOPhase phase) __asm__(TESSERA_BUILD_PIPELINE);
llvm::ModulePassManager build_pipeline(llvm::PassBuilder& builder, llvm::OptimizationLevel level,
                                       llvm::ThinOrFullLTOPhase phase) {
  const void* caller = __builtin_return_address(0);
  const auto original = reinterpret_cast<BuildPipeline>(find_in_host(TESSERA_BUILD_PIPELINE, caller));
  if (level.getSpeedupLevel() == 1 && phase == llvm::ThinOrFullLTOPhase{} && may_optimise()) {
    if (const Entries* entries = generator(find_in_host("LLVMGetVersion", caller)))
      return entries->build_level_one(builder, original);
  }
  return original(builder, level, phase);
}

#pragma GCC visibility push(default)
extern "C" {

[[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  // Another version may expect a result of another size, so there is no way to decline.
  if (!is_known_llvm(dlsym(RTLD_DEFAULT, "LLVMGetVersion"))) {
    std::fprintf(stderr, "tessera: error: the LLVM of %s is not supported: %s\n", program_invocation_short_name,
                 kWrongLlvm);
    _exit(EXIT_FAILURE);
  }
  return {LLVM_PLUGIN_API_VERSION, "Tessera", TESSERA_VERSION, nullptr, generate};
}

// rustc calls it for each module, just before it asks the machine for its passes.
void LLVMAddAnalysisPasses(llvm::TargetMachine* machine, void* passes) {
  const void* caller = __builtin_return_address(0);
  if (std::strstr(file_of(caller), "librustc_driver") != nullptr) {
    if (const Entries* entries = generator(find_in_host("LLVMGetVersion", caller)))
      entries->intercept_machine(*machine, Host::Rustc);
  }
  reinterpret_cast<decltype(&LLVMAddAnalysisPasses)>(find_in_host(__func__, caller))(machine, passes);
}

// lld and LLVMgold call it once they have all the bitcode, before they optimise it.
unsigned count_tasks(const void* lto) __asm__(TESSERA_COUNT_TASKS);
unsigned count_tasks(const void* lto) {
  const void* caller = __builtin_return_address(0);
  intercept_targets(Host::Linker, caller);
  return reinterpret_cast<decltype(&count_tasks)>(find_in_host(TESSERA_COUNT_TASKS, caller))(lto);
}

// Clang calls it under -fthinlto-index, where it asks no plugin.
bool list_imports(const void* module, const void* index, void* imports) __asm__(TESSERA_LIST_IMPORTS);
bool list_imports(const void* module, const void* index, void* imports) {
  const void* caller = __builtin_return_address(0);
  intercept_targets(Host::Linker, caller);
  return reinterpret_cast<decltype(&list_imports)>(find_in_host(TESSERA_LIST_IMPORTS, caller))(module, index, imports);
}
}
#pragma GCC visibility pop
