// What the loader asks of the generator, which is a library of its own. Only the generator needs LLVM's C++ ABI.
#pragma once

#include <llvm/IR/PassManager.h>
#include <llvm/Passes/OptimizationLevel.h>

namespace llvm {
class Module;
class PassBuilder;
class TargetMachine;
class raw_pwrite_stream;
enum class CodeGenFileType;
enum class ThinOrFullLTOPhase;
}  // namespace llvm

namespace tessera::adapter {

// Hosts differ in which options are their user's requests, and which they set for reasons of their own.
enum class Host { Compiler, Linker, Rustc };

// PassBuilder::buildPerModuleDefaultPipeline.
using BuildPipeline = llvm::ModulePassManager (*)(llvm::PassBuilder&, llvm::OptimizationLevel,
                                                  llvm::ThinOrFullLTOPhase);

struct Entries {
  // Returns false if the host is to go on and ask the machine for its passes.
  bool (*generate)(llvm::Module&, llvm::TargetMachine&, llvm::CodeGenFileType, llvm::raw_pwrite_stream&);
  // From now on, Tessera makes the code of machines of this one's class.
  void (*intercept_machine)(llvm::TargetMachine&, Host);
  // The same for every machine that is created from now on.
  void (*intercept_targets)(Host);
  // What the host is to run in the place of the original's pipeline for level 1.
  llvm::ModulePassManager (*build_level_one)(llvm::PassBuilder&, BuildPipeline original);
};

}  // namespace tessera::adapter

extern "C" [[gnu::visibility("default")]] const tessera::adapter::Entries tessera_entries;
