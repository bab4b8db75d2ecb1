// A JIT of LLVM's that uses Tessera. Usage: orc_host MODE FILE..., where the last file has `i32 @main()`.
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/SectionMemoryManager.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <tessera_orc.h>

using namespace llvm;
using namespace llvm::orc;

int main(int count, char** arguments) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  const ExitOnError check;
  const StringRef mode = arguments[1];
  LLJITBuilder builder;
  builder.setCompileFunctionCreator(tessera::orc_compiler());
  if (mode == "optimize")
    builder.setCompileFunctionCreator(tessera::orc_compiler({"-optimize", "-print-after=optimize"}));
  if (mode == "threads") builder.setNumCompileThreads(2);
  if (mode == "rtdyld") {
    builder.setObjectLinkingLayerCreator([](ExecutionSession& session) {
      return std::make_unique<RTDyldObjectLinkingLayer>(
          session, [](const MemoryBuffer&) { return std::make_unique<SectionMemoryManager>(); });
    });
  }
  const std::unique_ptr<LLJIT> jit = check(builder.create());
  for (int i = 2; i < count; ++i) {
    auto context = std::make_unique<LLVMContext>();
    SMDiagnostic fault;
    std::unique_ptr<Module> module = parseIRFile(arguments[i], fault, *context);
    if (!module) return 2;
    check(jit->addIRModule({std::move(module), std::move(context)}));
  }
  check(jit->initialize(jit->getMainJITDylib()));
  const int status = check(jit->lookup("main")).toPtr<int()>()();
  check(jit->deinitialize(jit->getMainJITDylib()));
  return status;
}
