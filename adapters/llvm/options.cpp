// Every field of LLVM 22's TargetOptions and MCTargetOptions is read here, or in prepare.cpp, or is one of these:
//
// - Leave to do less, which Tessera need not take: the *FPMath flags, VecLib.
// - A choice among LLVM's algorithms: FastISel, GlobalISel, IPRA, StackSymbolOrdering, CFIFixup,
//   MCRelaxAll, DisableIntegratedAS, ValueTrackingVariableLocations, VerifyArgABICompliance.
// - Detail of debug information or of text: DebuggerTuning, call sites and entry values, MCUseDwarfDirectory,
// AsmVerbose,
//   PreserveAsmComments, BinutilsVersion, MCNoDeprecatedWarn, MCIncrementalLinkerCompatible.
// - Of use only with something that is refused: those for AIX, PowerPC, Darwin, WebAssembly, Swift, XRay, CodeView and
//   sections of blocks.
// - For the optimiser: MisExpect.
// - MCNoExecStack, which Tessera's objects always ask for.
#include "options.h"

#include <llvm/IR/Module.h>
#include <llvm/MC/MCAsmInfo.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Compression.h>
#include <llvm/Target/CGPassBuilderOption.h>
#include <llvm/Target/TargetMachine.h>

#include "driver/targets.h"
#include "support/error.h"

namespace tessera::adapter {
namespace {

struct Request {
  bool is_made;
  std::string_view name;
};

void refuse_any(std::initializer_list<Request> requests) {
  for (const Request& request : requests)
    if (request.is_made) unsupported("{} is not supported", request.name);
}

bool is_arm(const llvm::Triple& triple) { return triple.isARM() || triple.isThumb(); }

bool has_usual_exceptions(const llvm::TargetMachine& machine) {
  const llvm::Triple& triple = machine.getTargetTriple();
  const llvm::ExceptionHandling used = machine.getMCAsmInfo()->getExceptionHandlingType();
  if (triple.isOSBinFormatCOFF()) return used == llvm::ExceptionHandling::WinEH;
  return used == (is_arm(triple) ? llvm::ExceptionHandling::ARM : llvm::ExceptionHandling::DwarfCFI);
}

bool has_usual_eabi(const llvm::TargetMachine& machine) {
  const llvm::Triple& triple = machine.getTargetTriple();
  const bool is_gnu = triple.isTargetGNUAEABI() || triple.isTargetMuslAEABI();
  return !is_arm(triple) || is_gnu == (machine.Options.EABIVersion == llvm::EABI::GNU);
}

void check_abi(const Job& job) {
  const llvm::TargetOptions& asked = job.machine.Options;
  const llvm::Triple& triple = job.machine.getTargetTriple();
  const llvm::Reloc::Model relocation = job.machine.getRelocationModel();
  const bool lists_constructors = job.module.getNamedGlobal("llvm.global_ctors") != nullptr ||
                                  job.module.getNamedGlobal("llvm.global_dtors") != nullptr;
  const std::string& abi = asked.MCOptions.ABIName;
  if (!abi.empty() && abi != "aapcs" && abi != "aapcs-linux" && abi != "lp64d")
    unsupported("the ABI '{}' is not supported", abi);
  refuse_any({
      {relocation == llvm::Reloc::ROPI || relocation == llvm::Reloc::ROPI_RWPI, "-fropi"},
      {relocation == llvm::Reloc::RWPI, "-frwpi"},
      {asked.MCOptions.FDPIC, "FDPIC"},
      {!has_usual_exceptions(job.machine), "this model of exceptions"},
      {!has_usual_eabi(job.machine), "-meabi that differs from the triple's"},
      {asked.EmulatedTLS != 0, "-femulated-tls"},
      {asked.TLSSize > 24, "-mtls-size above 24"},
      {asked.ThreadModel == llvm::ThreadModel::Single, "-mthread-model single"},
      {!asked.UseInitArray && triple.isOSBinFormatELF() && lists_constructors, "-fno-use-init-array"},
      {asked.GuaranteedTailCallOpt != 0, "-tailcallopt"},
  });
}

void check_code(const Job& job) {
  const llvm::TargetOptions& asked = job.machine.Options;
  const bool has_own_sections = asked.FunctionSections || asked.DataSections;
  refuse_any({
      {asked.HonorSignDependentRoundingFPMathOption != 0, "rounding that depends on the sign"},
      {asked.Hotpatch != 0, "-fms-hotpatch"},
      {asked.JMCInstrument != 0, "-fjmc"},
      {asked.MCOptions.X86Sse2Avx, "-msse2avx"},
      {asked.BBSections != llvm::BasicBlockSection::None, "-fbasic-block-sections"},
      {asked.BBAddrMap != 0, "-fbasic-block-address-map"},
      {asked.EnableMachineFunctionSplitter != 0, "-fsplit-machine-functions"},
      {asked.EnableStaticDataPartitioning != 0, "-fpartition-static-data-sections"},
      {!asked.UniqueSectionNames && has_own_sections, "-fno-unique-section-names"},
      {asked.SeparateNamedSections != 0, "-fseparate-named-sections"},
  });
}

void check_output(const Job& job) {
  const llvm::TargetOptions& asked = job.machine.Options;
  const llvm::MCTargetOptions& format = asked.MCOptions;
  const bool is_text = job.type == llvm::CodeGenFileType::AssemblyFile;
  // rustc and LLVMgold always ask for the old relocations, for linkers from before 2016.
  const bool wants_old_relocations =
      !format.X86RelaxRelocations && job.host == Host::Compiler && job.machine.getTargetTriple().isX86();
  refuse_any({
      {format.Dwarf64, "-gdwarf64"},
      {format.DwarfVersion != 0, "a version of DWARF apart from the module's"},
      {asked.DebugStrictDwarf != 0, "-gstrict-dwarf"},
      {asked.ForceDwarfFrameSection != 0, "-fforce-dwarf-frame"},
      {format.EmitSFrameUnwind, "--gsframe"},
      {asked.EmitStackSizeSection != 0, "-fstack-size-section"},
      {asked.EmitCallGraphSection != 0, "-fexperimental-call-graph-section"},
      {format.Crel, "--crel"},
      {format.ImplicitMapSyms, "-mmapsyms=implicit"},
      {format.MCSaveTempLabels, "keeping temporary labels"},
      {wants_old_relocations, "-mrelax-relocations=no"},
      {is_text && uses_intel_syntax(job.machine), "output in Intel's syntax"},
      {is_text && format.OutputAsmVariant.value_or(0) != 0, "output in another syntax"},
      {format.ShowMCEncoding || format.ShowMCInst || !format.InstPrinterOptions.empty(), "annotated assembly"},
  });
}

void check_flags(Host host) {
  // The table's order is a hash's, and the message should not depend on it.
  std::string_view first;
  for (const auto& [name, flag] : llvm::cl::getRegisteredOptions()) {
    if (flag->getNumOccurrences() == 0 || is_known_flag(name, host)) continue;
    if (first.empty() || std::string_view(name) < first) first = name;
  }
  if (!first.empty()) unsupported("LLVM's option -{} is not supported", first);
}

std::vector<std::string> assembler_arguments(const llvm::TargetMachine& machine) {
  const llvm::MCTargetOptions& asked = machine.Options.MCOptions;
  std::vector<std::string> arguments;
  for (const std::string& folder : asked.IASSearchPaths) arguments.insert(arguments.end(), {"-I", folder});
  if (asked.MCFatalWarnings) arguments.emplace_back("--fatal-warnings");
  if (asked.MCNoWarn) arguments.emplace_back("--no-warn");

  // The option's type is private to LLVM, and this one is laid out alike.
  enum class ImplicitIt {};
  constexpr const char* kModes[] = {"always", "never", "arm", "thumb"};
  const llvm::cl::Option* flag = llvm::cl::getRegisteredOptions().lookup("arm-implicit-it");
  if (flag != nullptr && flag->getNumOccurrences() != 0 && is_arm(machine.getTargetTriple())) {
    const ImplicitIt mode = static_cast<const llvm::cl::opt<ImplicitIt>*>(flag)->getValue();
    arguments.push_back(std::string("-mimplicit-it=") + kModes[static_cast<size_t>(mode)]);
  }
  return arguments;
}

// -mno-outline becomes this option.
bool may_outline() {
  const llvm::cl::Option* flag = llvm::cl::getRegisteredOptions().lookup("enable-machine-outliner");
  return flag == nullptr ||
         static_cast<const llvm::cl::opt<llvm::RunOutliner>*>(flag)->getValue() != llvm::RunOutliner::NeverOutline;
}

Compression compression(llvm::DebugCompressionType type) {
  if (type == llvm::DebugCompressionType::None) return {};
  constexpr u32 kElfZlib = 1, kElfZstd = 2;
  return {type == llvm::DebugCompressionType::Zlib ? kElfZlib : kElfZstd, [type](std::string_view bytes) {
            llvm::SmallVector<u8, 0> packed;
            llvm::compression::compress(type, {reinterpret_cast<const u8*>(bytes.data()), bytes.size()}, packed);
            return std::string(packed.begin(), packed.end());
          }};
}

CodeModel code_model(llvm::CodeModel::Model model) {
  switch (model) {
    case llvm::CodeModel::Tiny: return CodeModel::Tiny;
    case llvm::CodeModel::Kernel: return CodeModel::Kernel;
    case llvm::CodeModel::Medium: return CodeModel::Medium;
    case llvm::CodeModel::Large: return CodeModel::Large;
    default: return CodeModel::Small;
  }
}

FileType file_type(llvm::CodeGenFileType type) {
  switch (type) {
    case llvm::CodeGenFileType::AssemblyFile: return FileType::Assembly;
    case llvm::CodeGenFileType::ObjectFile: return FileType::Object;
    default: return FileType::Null;
  }
}

}  // namespace

bool uses_intel_syntax(const llvm::TargetMachine& machine) {
  return machine.getTargetTriple().isX86() && machine.getMCAsmInfo()->getAssemblerDialect() != 0;
}

Options translate_options(const Job& job) {
  const llvm::TargetMachine& machine = job.machine;
  const llvm::TargetOptions& asked = machine.Options;
  find_target(machine.getTargetTriple().str(), "");  // an unknown target is the plainest reason
  check_abi(job);
  check_code(job);
  check_output(job);
  check_flags(job.host);

  Options options;
  options.triple = machine.getTargetTriple().str();
  options.file_type = file_type(job.type);
  options.relocation = machine.getRelocationModel() == llvm::Reloc::Static ? Relocation::Static : Relocation::Pic;
  options.code_model = code_model(machine.getCodeModel());
  options.threads = job.host == Host::Linker ? 0 : 1;  // a build runs its compilers side by side already
  options.assembler_arguments = assembler_arguments(machine);
  options.debug_compression = compression(asked.MCOptions.CompressDebugSections);
  options.split_debug_name = asked.MCOptions.SplitDwarfFile;
  options.has_split_output = job.split_debug != nullptr;
  options.code.fuses_floats = asked.AllowFPOpFusion != llvm::FPOpFusion::Strict;
  options.lists_frames = !asked.StackUsageOutput.empty();
  options.code.outlines = may_outline();
  options.code.level = static_cast<unsigned>(machine.getOptLevel());
  options.code.cpu = machine.getTargetCPU();
  if (asked.FloatABIType != llvm::FloatABI::Default)
    options.code.hard_float = asked.FloatABIType == llvm::FloatABI::Hard;
  options.code.function_sections = asked.FunctionSections;
  options.code.data_sections = asked.DataSections;
  options.code.zeros_in_bss = !asked.NoZerosInBSS;
  options.code.lists_significant_addresses = asked.EmitAddrsig;
  options.code.tls_descriptors = asked.EnableTLSDESC;
  options.code.loop_align = asked.LoopAlignment;
  return options;
}

}  // namespace tessera::adapter
