// Times the way from bitcode in memory to a function that can be called, in Tessera and in LLVM's ORC at -O2.
// Usage: jit FILE FUNCTION ROUNDS. Prints the two median times by the clock, and then in CPU time, in microseconds.
#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <tessera.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

void check(LLVMErrorRef error) {
  if (error != nullptr) throw std::runtime_error(LLVMGetErrorMessage(error));
}

double microseconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

struct Times {
  std::vector<double> wall, cpu;

  template <class Work>
  void add(Work work) {
    const double wall_start = microseconds(CLOCK_MONOTONIC), cpu_start = microseconds(CLOCK_PROCESS_CPUTIME_ID);
    work();
    cpu.push_back(microseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start);
    wall.push_back(microseconds(CLOCK_MONOTONIC) - wall_start);
  }
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// Making and freeing the JIT itself is not timed, on either side. ORC's default level is -O2.
void time_orc(const std::string& bitcode, const char* name, int rounds, Times& times) {
  LLVMOrcLLJITRef jit = nullptr;
  check(LLVMOrcCreateLLJIT(&jit, nullptr));
  for (int round = 0; round < rounds; ++round) {
    LLVMOrcResourceTrackerRef tracker = LLVMOrcJITDylibCreateResourceTracker(LLVMOrcLLJITGetMainJITDylib(jit));
    times.add([&] {
      LLVMContextRef context = LLVMContextCreate();
      LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(bitcode.data(), bitcode.size(), name, 0);
      LLVMModuleRef module = nullptr;
      if (LLVMParseBitcodeInContext2(context, buffer, &module) != 0) throw std::runtime_error("bad bitcode");
      LLVMDisposeMemoryBuffer(buffer);
      LLVMOrcThreadSafeContextRef safe = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
      check(LLVMOrcLLJITAddLLVMIRModuleWithRT(jit, tracker, LLVMOrcCreateNewThreadSafeModule(module, safe)));
      LLVMOrcDisposeThreadSafeContext(safe);
      LLVMOrcExecutorAddress address = 0;
      check(LLVMOrcLLJITLookup(jit, &address, name));
    });
    check(LLVMOrcResourceTrackerRemove(tracker));
    LLVMOrcReleaseResourceTracker(tracker);
  }
  check(LLVMOrcDisposeLLJIT(jit));
}

void time_tessera(const std::string& bitcode, const char* name, int rounds, Times& times) {
  tessera_jit* jit = tessera_jit_new(nullptr, nullptr, nullptr);
  for (int round = 0; round < rounds; ++round) {
    tessera_module* module = nullptr;
    times.add([&] {
      char* message = nullptr;
      module = tessera_jit_add(jit, bitcode.data(), bitcode.size(), nullptr, &message);
      if (module == nullptr) throw std::runtime_error(message);
      if (tessera_jit_lookup(jit, name) == nullptr) throw std::runtime_error("no such function");
    });
    tessera_jit_remove(jit, module);
  }
  tessera_jit_free(jit);
}

}  // namespace

int main(int, char** argv) {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  std::ifstream file(argv[1], std::ios::binary);
  const std::string bitcode(std::istreambuf_iterator<char>(file), {});
  Times orc, tessera;
  for (int turn = 0; turn < 3; ++turn) {
    time_orc(bitcode, argv[2], std::atoi(argv[3]), orc);
    time_tessera(bitcode, argv[2], std::atoi(argv[3]), tessera);
  }
  std::printf("%f %f %f %f\n", median(orc.wall), median(tessera.wall), median(orc.cpu), median(tessera.cpu));
}
