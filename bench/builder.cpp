// Times the way from a builder's first call to a function that can be called: Tessera's builder and JIT, and LLVM's
// IRBuilder and ORC at -O2. The function, of 50 instructions, finds a key in a hash table, or a free place for it.
// Usage: builder orc|tessera plain|optimised removed|kept ROUNDS [THREADS]
// All threads but the first only sleep.
// It prints the median by the clock and in CPU time, in microseconds.
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <tessera_builder.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr unsigned kInstructions = 50, kBasis = 2166136261, kPrime = 16777619, kMixers[] = {0x85ebca6b, 0xc2b2ae35};

struct Entry {
  const char* key;
  unsigned length, hash;
};
using Find = Entry*(Entry* table, unsigned mask, const char* key, unsigned length);

// In SSA form, which leaves LLVM the least to do.
void build_with_llvm(llvm::Module& module, const char* name) {
  llvm::IRBuilder<> b(module.getContext());
  llvm::Type *ptr = b.getPtrTy(), *i32 = b.getInt32Ty(), *i64 = b.getInt64Ty(), *i8 = b.getInt8Ty();
  llvm::Type* record = llvm::StructType::get(ptr, i32, i32);
  auto* find = llvm::Function::Create(llvm::FunctionType::get(ptr, {ptr, i32, ptr, i32}, false),
                                      llvm::Function::ExternalLinkage, name, module);
  llvm::Value *table = find->getArg(0), *mask = find->getArg(1), *key = find->getArg(2), *length = find->getArg(3);
  const auto block = [&] { return llvm::BasicBlock::Create(module.getContext(), "", find); };
  llvm::BasicBlock *start = block(), *test = block(), *body = block(), *mix = block(), *probe = block();
  llvm::BasicBlock *insert = block(), *checks[] = {block(), block(), block()}, *found = block(), *next = block();
  const auto phi = [&](llvm::Value* first, llvm::BasicBlock* from) {
    llvm::PHINode* made = b.CreatePHI(i32, 2);
    made->addIncoming(first, from);
    return made;
  };

  b.SetInsertPoint(start);
  b.CreateBr(test);
  b.SetInsertPoint(test);
  llvm::PHINode *i = phi(b.getInt32(0), start), *sum = phi(b.getInt32(kBasis), start);
  b.CreateCondBr(b.CreateICmpULT(i, length), body, mix);
  b.SetInsertPoint(body);
  llvm::Value* byte = b.CreateZExt(b.CreateLoad(i8, b.CreateGEP(i8, key, b.CreateZExt(i, i64))), i32);
  sum->addIncoming(b.CreateMul(b.CreateXor(sum, byte), b.getInt32(kPrime)), body);
  i->addIncoming(b.CreateAdd(i, b.getInt32(1)), body);
  b.CreateBr(test);
  b.SetInsertPoint(mix);
  llvm::Value* hash = sum;
  for (const unsigned mixer : kMixers) hash = b.CreateMul(b.CreateXor(hash, b.CreateLShr(hash, 16)), b.getInt32(mixer));
  b.CreateBr(probe);

  b.SetInsertPoint(probe);
  llvm::PHINode *place = phi(hash, mix), *step = phi(b.getInt32(1), mix);
  llvm::Value* entry = b.CreateGEP(record, table, b.CreateZExt(b.CreateAnd(place, mask), i64));
  llvm::Value* held = b.CreateLoad(ptr, entry);
  b.CreateCondBr(b.CreateIsNull(held), insert, checks[0]);
  llvm::Value* members[] = {length, hash};
  b.SetInsertPoint(insert);
  b.CreateStore(key, entry);
  for (const unsigned n : {0, 1}) b.CreateStore(members[n], b.CreateStructGEP(record, entry, n + 1));
  b.CreateRet(entry);
  for (const unsigned n : {0, 1}) {
    b.SetInsertPoint(checks[n]);
    llvm::Value* member = b.CreateLoad(i32, b.CreateStructGEP(record, entry, n + 1));
    b.CreateCondBr(b.CreateICmpEQ(member, members[n]), checks[n + 1], next);
  }
  b.SetInsertPoint(checks[2]);
  const llvm::FunctionCallee compare = module.getOrInsertFunction("memcmp", i32, ptr, ptr, i64);
  b.CreateCondBr(b.CreateIsNull(b.CreateCall(compare, {held, key, b.CreateZExt(length, i64)})), found, next);
  b.SetInsertPoint(found);
  b.CreateRet(entry);
  b.SetInsertPoint(next);
  place->addIncoming(b.CreateAdd(place, step), next);
  step->addIncoming(b.CreateAdd(step, b.getInt32(1)), next);
  b.CreateBr(probe);
  if (find->getInstructionCount() != kInstructions) throw std::runtime_error("the function has another size");
}

// The same, with variables.
void build_with_tessera(tessera_builder* b, const char* name) {
  constexpr tessera_type ptr = TESSERA_POINTER, i32 = TESSERA_I32, i64 = TESSERA_I64, i8 = TESSERA_I8;
  const tessera_type fields[] = {ptr, i32, i32}, parameters[] = {ptr, i32, ptr, i32}, compared[] = {ptr, ptr, i64};
  const tessera_type record = tessera_struct_type(b, fields, 3);
  tessera_begin(b, tessera_function(b, name, tessera_signature(b, ptr, parameters, 4, 0), 0));
  const tessera_value table = tessera_parameter(b, 0), mask = tessera_parameter(b, 1), key = tessera_parameter(b, 2),
                      length = tessera_parameter(b, 3);
  const auto block = [&] { return tessera_new_block(b); };
  const tessera_block test = block(), body = block(), mix = block(), probe = block(), insert = block(),
                      checks[] = {block(), block(), block()}, found = block(), next = block();
  const auto number = [&](unsigned value) { return tessera_integer(b, i32, value); };
  const auto op = [&](int which, tessera_value x, tessera_value y) { return tessera_binary(b, which, x, y); };
  const auto widened = [&](tessera_value value, tessera_type to) { return tessera_convert_unsigned(b, value, to); };
  const auto get = [&](tessera_variable from) { return tessera_get(b, from); };
  const auto variable = [&](tessera_value first) {
    const tessera_variable made = tessera_new_variable(b, i32);
    tessera_set(b, made, first);
    return made;
  };

  const tessera_variable i = variable(number(0)), sum = variable(number(kBasis));
  tessera_jump(b, test);
  tessera_move_to(b, test);
  tessera_branch(b, op(TESSERA_ULT, get(i), length), body, mix);
  tessera_move_to(b, body);
  const tessera_value byte = widened(tessera_load(b, i8, tessera_element(b, i8, key, widened(get(i), i64)), 0), i32);
  tessera_set(b, sum, op(TESSERA_MUL, op(TESSERA_XOR, get(sum), byte), number(kPrime)));
  tessera_set(b, i, op(TESSERA_ADD, get(i), number(1)));
  tessera_jump(b, test);
  tessera_move_to(b, mix);
  tessera_value hash = get(sum);
  for (const unsigned mixer : kMixers)
    hash = op(TESSERA_MUL, op(TESSERA_XOR, hash, op(TESSERA_USHR, hash, number(16))), number(mixer));
  const tessera_variable place = variable(hash), step = variable(number(1));
  tessera_jump(b, probe);

  tessera_move_to(b, probe);
  const tessera_value entry = tessera_element(b, record, table, widened(op(TESSERA_AND, get(place), mask), i64));
  const tessera_value held = tessera_load(b, ptr, entry, 0), members[] = {length, hash};
  tessera_branch(b, op(TESSERA_EQ, held, tessera_zero(b, ptr)), insert, checks[0]);
  tessera_move_to(b, insert);
  tessera_store(b, entry, key, 0);
  for (const unsigned n : {0, 1}) tessera_store(b, tessera_member(b, record, entry, n + 1), members[n], 0);
  tessera_return(b, entry);
  for (const unsigned n : {0, 1}) {
    tessera_move_to(b, checks[n]);
    const tessera_value member = tessera_load(b, i32, tessera_member(b, record, entry, n + 1), 0);
    tessera_branch(b, op(TESSERA_EQ, member, members[n]), checks[n + 1], next);
  }
  tessera_move_to(b, checks[2]);
  const tessera_value compare = tessera_function(b, "memcmp", tessera_signature(b, i32, compared, 3, 0), 0);
  const tessera_value arguments[] = {held, key, widened(length, i64)};
  tessera_branch(b, op(TESSERA_EQ, tessera_call(b, compare, arguments, 3), number(0)), found, next);
  tessera_move_to(b, found);
  tessera_return(b, entry);
  tessera_move_to(b, next);
  tessera_set(b, place, op(TESSERA_ADD, get(place), get(step)));
  tessera_set(b, step, op(TESSERA_ADD, get(step), number(1)));
  tessera_jump(b, probe);
}

void optimise(llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager cycles;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder passes(&machine);
  passes.registerModuleAnalyses(modules);
  passes.registerCGSCCAnalyses(cycles);
  passes.registerFunctionAnalyses(functions);
  passes.registerLoopAnalyses(loops);
  passes.crossRegisterProxies(loops, functions, cycles, modules);
  passes.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2).run(module, modules);
}

double microseconds(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

// Each round adds a function. Making the JIT, and trying and removing the function, are not timed on either side.
class Rounds {
 public:
  template <class Make>
  void time(Make make) {
    const std::string name = "find" + std::to_string(cpu_.size());
    const double wall = microseconds(CLOCK_MONOTONIC), cpu = microseconds(CLOCK_PROCESS_CPUTIME_ID);
    Find* find = make(name.c_str());
    cpu_.push_back(microseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu);
    wall_.push_back(microseconds(CLOCK_MONOTONIC) - wall);
    Entry table[4] = {};
    const char* const keys = "oneone";
    const Entry* first = find(table, 3, keys, 3);
    if (first->key != keys || find(table, 3, keys + 1, 3) == first || find(table, 3, keys + 3, 3) != first)
      throw std::runtime_error("the function is wrong");
  }

  void print() {
    std::ranges::sort(wall_);
    std::ranges::sort(cpu_);
    std::printf("%f %f\n", wall_[wall_.size() / 2], cpu_[cpu_.size() / 2]);
  }

 private:
  std::vector<double> wall_, cpu_;
};

void time_orc(bool optimises, bool removes, int count, Rounds& rounds) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  const llvm::ExitOnError check;
  llvm::orc::JITTargetMachineBuilder host = check(llvm::orc::JITTargetMachineBuilder::detectHost());
  host.setCodeGenOptLevel(llvm::CodeGenOptLevel::Default);
  const auto machine = check(host.createTargetMachine());
  const auto jit = check(llvm::orc::LLJITBuilder().setJITTargetMachineBuilder(host).create());
  for (; count != 0; --count) {
    const llvm::orc::ResourceTrackerSP tracker = jit->getMainJITDylib().createResourceTracker();
    rounds.time([&](const char* name) {
      auto context = std::make_unique<llvm::LLVMContext>();
      auto module = std::make_unique<llvm::Module>("", *context);
      module->setDataLayout(jit->getDataLayout());
      module->setTargetTriple(jit->getTargetTriple());
      build_with_llvm(*module, name);
      if (optimises) optimise(*module, *machine);
      check(jit->addIRModule(tracker, {std::move(module), std::move(context)}));
      return check(jit->lookup(name)).toPtr<Find>();
    });
    if (removes) check(tracker->remove());
  }
}

void time_tessera(bool optimises, bool removes, int count, Rounds& rounds) {
  tessera_jit* jit = tessera_jit_new(nullptr, nullptr, nullptr);
  const char* const options[] = {optimises ? "-optimize" : nullptr, nullptr};
  for (; count != 0; --count) {
    tessera_module* module = nullptr;
    rounds.time([&](const char* name) {
      tessera_builder* b = tessera_builder_new(nullptr);
      build_with_tessera(b, name);
      char* message = nullptr;
      module = tessera_jit_add_built(jit, b, options, &message);
      if (module == nullptr) throw std::runtime_error(message);
      tessera_builder_free(b);
      return reinterpret_cast<Find*>(tessera_jit_lookup(jit, name));
    });
    if (removes) tessera_jit_remove(jit, module);
  }
  tessera_jit_free(jit);
}

}  // namespace

int main(int argc, char** argv) {
  for (int threads = argc > 5 ? std::atoi(argv[5]) : 1; threads > 1; --threads) std::thread(pause).detach();
  Rounds rounds;
  const auto time = argv[1] == std::string_view("orc") ? time_orc : time_tessera;
  time(argv[2] == std::string_view("optimised"), argv[3] == std::string_view("removed"), std::atoi(argv[4]), rounds);
  rounds.print();
}
