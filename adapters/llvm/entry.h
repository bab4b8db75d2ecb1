// What the loader asks of the generator, which is a library of its own. Only the generator needs LLVM's C++ ABI.
#pragma once

namespace llvm {
class Module;
class TargetMachine;
class raw_pwrite_stream;
enum class CodeGenFileType;
}  // namespace llvm

namespace tessera::adapter {

// Hosts differ in which options are their user's requests, and which they set for reasons of their own.
enum class Host { Compiler, Linker, Rustc };

struct Entries {
  // Returns false to leave the module to LLVM.
  bool (*generate)(llvm::Module&, llvm::TargetMachine&, llvm::CodeGenFileType, llvm::raw_pwrite_stream&);
  // From now on, Tessera makes the code of machines of this one's class.
  void (*intercept_machine)(llvm::TargetMachine&, Host);
  // The same for every machine that is created from now on.
  void (*intercept_targets)(Host);
};

}  // namespace tessera::adapter

extern "C" [[gnu::visibility("default")]] const tessera::adapter::Entries tessera_entries;
