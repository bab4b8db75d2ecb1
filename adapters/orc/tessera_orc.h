// Tessera as the compiler of an ORC JIT. Link with libtessera, and add one call:
//
//   LLJITBuilder().setCompileFunctionCreator(tessera::orc_compiler()).create();
//
// A module that Tessera refuses goes to LLVM, as TESSERA_FALLBACK says. Any number of threads may compile at once.
#pragma once

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>
#include <tessera.h>

#include <cstdlib>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace tessera {

class OrcCompiler final : public llvm::orc::IRCompileLayer::IRCompiler {
 public:
  using Object = llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>;

  // `options` are those of Tessera's command line, and win over what the machine says.
  static llvm::Expected<std::unique_ptr<IRCompiler>> create(llvm::orc::JITTargetMachineBuilder builder,
                                                            const std::vector<std::string>& options = {}) {
    const char* variable = std::getenv("TESSERA_FALLBACK");  // NOLINT(concurrency-mt-unsafe): hosts do not set it
    const std::string fallback = variable != nullptr && *variable != 0 ? variable : "note";
    if (fallback != "note" && fallback != "quiet" && fallback != "never")
      return failure("TESSERA_FALLBACK must be note, quiet or never");
    auto machine = builder.createTargetMachine();
    if (!machine) return machine.takeError();
    return std::unique_ptr<IRCompiler>(new OrcCompiler(std::move(builder), **machine, options, fallback));
  }

  Object operator()(llvm::Module& module) override {
    if (const std::string refusal = refusal_of(module); !refusal.empty()) return fall_back(module, refusal);
    llvm::SmallVector<char, 0> bitcode;
    llvm::BitcodeWriter writer(bitcode);
    writer.writeModule(module);
    writer.writeStrtab();

    std::vector<const char*> words;
    for (const std::string& option : options_) words.push_back(option.c_str());
    words.push_back(nullptr);
    size_t size = 0;
    char* said = nullptr;
    const Owned object(static_cast<char*>(tessera_compile(bitcode.data(), bitcode.size(), words.data(), &size, &said)));
    const Owned message(said);
    if (object) {
      if (said != nullptr) llvm::errs() << said;
      return llvm::MemoryBuffer::getMemBufferCopy({object.get(), size}, module.getModuleIdentifier());
    }
    // A message starts with a place in the bitcode, which the user never sees.
    const llvm::StringRef whole = said != nullptr ? said : "out of memory", cause = whole.split(": error: ").second;
    const std::string reason = (cause.empty() ? whole : cause).rtrim().str();
    if (tessera_is_refusal(said) != 0) return fall_back(module, reason);
    return failure(module.getModuleIdentifier() + ": " + reason);
  }

 private:
  struct Free {
    void operator()(char* memory) const { tessera_free(memory); }
  };
  using Owned = std::unique_ptr<char, Free>;

  OrcCompiler(llvm::orc::JITTargetMachineBuilder builder, const llvm::TargetMachine& machine,
              const std::vector<std::string>& options, std::string fallback)
      : IRCompiler(llvm::orc::irManglingOptionsFromTargetOptions(machine.Options)),
        llvm_(std::move(builder)),
        fallback_(std::move(fallback)),
        options_(options_of(machine)),
        guarantees_tail_calls_(machine.Options.GuaranteedTailCallOpt) {
    options_.insert(options_.end(), options.begin(), options.end());
  }

  static llvm::Error failure(const std::string& text) {
    return llvm::make_error<llvm::StringError>("tessera: " + text, llvm::inconvertibleErrorCode());
  }

  static std::vector<std::string> options_of(const llvm::TargetMachine& machine) {
    static constexpr const char* kModels[] = {"small", "small", "kernel", "medium", "large"};  // the first is "tiny"
    const llvm::TargetOptions& asked = machine.Options;
    std::vector<std::string> options = {
        "-filetype=obj",
        "-mtriple=" + machine.getTargetTriple().str(),
        "-mcpu=" + machine.getTargetCPU().str(),
        "-mattr=" + machine.getTargetFeatureString().str(),
        "-O" + std::to_string(static_cast<int>(machine.getOptLevel())),
        std::string("-code-model=") + kModels[machine.getCodeModel()],
        machine.isPositionIndependent() ? "-relocation-model=pic" : "-relocation-model=static"};
    const std::pair<bool, const char*> switches[] = {
        {asked.FunctionSections, "-function-sections"},
        {asked.DataSections, "-data-sections"},
        {asked.TrapUnreachable, "-trap-unreachable"},
        {asked.EnableTLSDESC, "-enable-tlsdesc"},
        {asked.AllowFPOpFusion == llvm::FPOpFusion::Strict, "-fp-contract=off"},
        {asked.FloatABIType == llvm::FloatABI::Soft, "-float-abi=soft"},
        {asked.FloatABIType == llvm::FloatABI::Hard, "-float-abi=hard"}};
    for (const auto& [is_asked, option] : switches)
      if (is_asked) options.emplace_back(option);
    return options;
  }

  // What the machine asks that no option can pass on. Empty if there is nothing.
  std::string refusal_of(const llvm::Module& module) const {
    if (guarantees_tail_calls_) return "GuaranteedTailCallOpt is not supported";
    for (const llvm::GlobalVariable& variable : module.globals())
      if (variable.isThreadLocal() && getManglingOptions().EmulatedTLS)
        return "emulated thread-local storage, for '" + variable.getName().str() + "', is not supported";
    return "";
  }

  Object fall_back(llvm::Module& module, const std::string& reason) {
    const std::string text = module.getModuleIdentifier() + ": " + reason.substr(0, reason.find('\n'));
    if (fallback_ == "never") return failure(text);
    if (fallback_ == "note") llvm::errs() << "tessera: note: " + text + "; LLVM makes this module's code\n";
    return llvm_(module);
  }

  llvm::orc::ConcurrentIRCompiler llvm_;
  const std::string fallback_;
  std::vector<std::string> options_;
  const bool guarantees_tail_calls_;
};

// For setCompileFunctionCreator. With {"-optimize"}, Tessera's optimiser runs too.
inline auto orc_compiler(std::vector<std::string> options = {}) {
  return [options = std::move(options)](llvm::orc::JITTargetMachineBuilder builder) {
    return OrcCompiler::create(std::move(builder), options);
  };
}

}  // namespace tessera
