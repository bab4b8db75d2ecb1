// A module goes to the core as bitcode. Nothing is written or reported until the core has finished, and the module
// keeps its meaning, so LLVM can still take over after a refusal.
#include "generate.h"

#include <fmt/core.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticHandler.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/BuryPointer.h>
#include <llvm/Target/TargetMachine.h>

#include <algorithm>
#include <cstdio>

#include "driver/compile.h"
#include "fallback.h"
#include "intercept.h"
#include "level_one.h"
#include "options.h"
#include "prepare.h"
#include "support/error.h"
#include "support/files.h"

namespace tessera::adapter {
namespace {

// Names Tessera among the producers in .comment, where a user can see whose code an object holds.
void sign(llvm::Module& module, llvm::NamedMDNode& producers) {
  llvm::LLVMContext& context = module.getContext();
  producers.addOperand(llvm::MDNode::get(context, llvm::MDString::get(context, "Tessera " TESSERA_VERSION)));
}

// Signed, and without the table of symbols that LLVM adds for linkers.
llvm::SmallVector<char, 0> write_bitcode(llvm::Module& module) {
  llvm::NamedMDNode& producers = *module.getOrInsertNamedMetadata("llvm.ident");
  const llvm::SmallVector<llvm::MDNode*> others(producers.operands());
  sign(module, producers);
  llvm::SmallVector<char, 0> bytes;
  llvm::BitcodeWriter writer(bytes);
  writer.writeModule(module);
  writer.writeStrtab();
  producers.clearOperands();
  for (llvm::MDNode* other : others) producers.addOperand(other);
  return bytes;
}

// Of LLVM's kinds of diagnostic, this is the one that every host shows as it is, and fails on.
void report(const Job& job, const std::string& text, llvm::DiagnosticSeverity severity, u64 source = 0) {
  job.module.getContext().diagnose(llvm::DiagnosticInfoInlineAsm(source, text, severity));
}

void report(const Job& job, const Diagnostic& said) {
  llvm::LLVMContext& context = job.module.getContext();
  const llvm::DiagnosticSeverity severity = said.is_error ? llvm::DS_Error : llvm::DS_Warning;
  const llvm::Function* function = job.module.getFunction(said.function);
  if (said.kind == Diagnostic::Kind::ForbiddenCall)
    context.diagnose(llvm::DiagnosticInfoDontCall(said.callee, said.text, severity, said.source));
  else if (said.kind == Diagnostic::Kind::FrameSize && function != nullptr)
    context.diagnose(llvm::DiagnosticInfoStackSize(*function, said.bytes, said.limit, severity));
  else
    report(job, said.text, severity, said.source);
}

void note_fallback(const Job& job, std::string_view reason) {
  if (chosen_fallback() == Fallback::Quiet) return;
  std::fprintf(stderr, "%s\n",
               fmt::format("tessera: note: {}: {}; LLVM makes this module's code", job.module.getSourceFileName(),
                           reason.substr(0, reason.find('\n')))
                   .c_str());
}

// GNU as lacks some syntax that LLVM's assembler has, so only LLVM can say whether the text is wrong.
void retry_assembly(const Job& job, const Diagnostic& rejection) {
  generate_with_llvm(job);
  if (job.module.getContext().getDiagHandlerPtr()->HasErrors) return;
  const std::string place = rejection.function.empty() ? "" : fmt::format("in function '{}': ", rejection.function);
  note_fallback(job, fmt::format("{}assembly that GNU as rejects is not supported: {}", place, rejection.text));
}

// As -fstack-usage asks: the place, the name, the bytes, and whether there may be more.
void write_stack_usage(const Job& job, std::span<const FrameUsage> frames) {
  std::string text;
  for (const FrameUsage& frame : frames) {
    const llvm::Function* function = job.module.getFunction(frame.function);
    const llvm::DISubprogram* source = function != nullptr ? function->getSubprogram() : nullptr;
    const std::string place = source != nullptr ? fmt::format("{}:{}", source->getFilename().str(), source->getLine())
                                                : job.module.getName().str();
    text += fmt::format("{}:{}\t{}\t{}\n", place, frame.function, frame.bytes, frame.is_dynamic ? "dynamic" : "static");
  }
  write_file(job.machine.Options.StackUsageOutput, text);
}

struct Attempt {
  std::unique_ptr<Compiled> result;
  std::vector<Diagnostic> diagnostics;
};

Attempt attempt(const Job& job, Options options) {
  Attempt made;
  options.diagnose = [&](const Diagnostic& said) { made.diagnostics.push_back(said); };
  const llvm::SmallVector<char, 0> bitcode = write_bitcode(job.module);
  made.result = std::make_unique<Compiled>(compile({bitcode.data(), bitcode.size()}, "", options));
  return made;
}

// `is_unoptimised` is cleared if LLVM's optimiser has been run.
void compile_job(const Job& job, bool& is_unoptimised) {
  if (chosen_fallback() == Fallback::Misspelt) fail("TESSERA_FALLBACK must be note, quiet or never");
  Options options = translate_options(job);
  options.optimises = is_unoptimised;
  prepare(job, options);
  Attempt made = attempt(job, options);
  // A source may count on LLVM's optimiser to remove a forbidden call, or to find a constant for its assembly.
  if (is_unoptimised && std::ranges::any_of(made.diagnostics, &Diagnostic::is_error)) {
    optimise_with_llvm(job);
    options.optimises = is_unoptimised = false;
    made = attempt(job, options);
  }
  auto& [result, diagnostics] = made;

  const auto rejection = std::ranges::find_if(
      diagnostics, [](const Diagnostic& said) { return said.is_error && said.kind == Diagnostic::Kind::Assembly; });
  if (rejection != diagnostics.end() && chosen_fallback() != Fallback::Never) return retry_assembly(job, *rejection);
  for (const Diagnostic& said : diagnostics) report(job, said);
  if (options.lists_frames) write_stack_usage(job, result->frames);
  job.out << result->output;
  if (job.split_debug != nullptr) *job.split_debug << result->split_output;
  if (job.host == Host::Compiler) llvm::BuryPointer(std::move(result));  // it is about to exit
}

// The core's messages start with a place in the bitcode, which the user never sees.
std::string_view without_place(std::string_view message) {
  constexpr std::string_view kMark = ": error: ";
  const size_t mark = message.find(kMark);
  return message.starts_with(':') && mark != std::string_view::npos ? message.substr(mark + kMark.size()) : message;
}

}  // namespace

bool generate(const Job& job) {
  std::string failure;
  bool is_unoptimised = take_unoptimised_mark(job.module);
  try {
    compile_job(job, is_unoptimised);
    return true;
  } catch (const Error& error) {
    failure = without_place(error.what());
    if (error.is_refusal() && chosen_fallback() != Fallback::Never) {
      note_fallback(job, failure);
      if (is_unoptimised) optimise_with_llvm(job);
      return false;
    }
  } catch (const std::exception& error) {
    failure = error.what();
  }
  report(job, fmt::format("tessera: {}: {}", job.module.getSourceFileName(), failure), llvm::DS_Error);
  return true;
}

}  // namespace tessera::adapter

const tessera::adapter::Entries tessera_entries = {
    [](llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type, llvm::raw_pwrite_stream& out) {
      // A plugin is not told where split debug information goes, but the machine is, if the host carries on.
      if (!machine.Options.MCOptions.SplitDwarfFile.empty()) {
        tessera::adapter::intercept_machine(machine, tessera::adapter::Host::Compiler);
        return false;
      }
      return tessera::adapter::generate({tessera::adapter::Host::Compiler, module, machine, type, out});
    },
    tessera::adapter::intercept_machine, tessera::adapter::intercept_targets, tessera::adapter::build_level_one};
