// tessera.so, a JIT provider for PostgreSQL. It loads the server's own provider, llvmjit.so, which still writes the IR
// and takes in the bodies of operators. That one asks for code through a single exported function, llvm_get_function,
// and since this library is loaded first, it gets the definition below. Calling the original is the fallback.
//
// An error of PostgreSQL's is a longjmp, so no frame that one can leave holds anything with a destructor.
#include <dlfcn.h>
#include <tessera.h>

#include <cstring>
#include <new>
#include <string_view>
#include <utility>

#include "llvm/fallback.h"

#pragma GCC visibility push(default)
extern "C" {
#include <postgres.h>
// The others need that one first.
#include <jit/llvmjit.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Core.h>
#include <miscadmin.h>
#include <storage/ipc.h>
#include <utils/memutils.h>

PG_MODULE_MAGIC;
void _PG_init();
}
#pragma GCC visibility pop

namespace {

using tessera::adapter::chosen_fallback;
using tessera::adapter::Fallback;

// Of llvmjit.so, and of the LLVM that it uses.
struct Host {
  JitProviderCallbacks callbacks;
  decltype(&llvm_get_function) get_function;
  decltype(&llvm_inline) take_in_bodies;
  decltype(&llvm_split_symbol_name) split_name;
  decltype(&LLVMWriteBitcodeToMemoryBuffer) write_bitcode;
  decltype(&LLVMWriteBitcodeToFile) write_file;
  decltype(&LLVMGetBufferStart) buffer_start;
  decltype(&LLVMGetBufferSize) buffer_size;
  decltype(&LLVMDisposeMemoryBuffer) free_buffer;
  decltype(&LLVMDisposeModule) free_module;
};

struct Loaded {
  const JitContext* owner;
  tessera_module* module;
};

// A server's process has one thread, and one provider.
Host host;
bool came_second;  // llvmjit.so is then bound to its own llvm_get_function
tessera_jit* jit;  // null if LLVM makes all code
List* loaded;
ErrorData* resolver_error;

// Adds the time from its making to a counter of EXPLAIN's.
class Stopwatch {
 public:
  Stopwatch() { INSTR_TIME_SET_CURRENT(start_); }
  void charge(instr_time& counter) const {
    instr_time now;
    INSTR_TIME_SET_CURRENT(now);
    INSTR_TIME_ACCUM_DIFF(counter, now, start_);
  }

 private:
  instr_time start_;
};

// An error, or a line in the server's log.
void report_refusal(const char* reason, const char* outcome) {
  if (chosen_fallback() == Fallback::Never)
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("tessera: %s", reason));
  if (chosen_fallback() == Fallback::Note) ereport(LOG, errmsg("tessera: note: %s; %s", reason, outcome));
}

// The name of an extension's function says which library has it. Any other is the process's.
void* resolve(void* /*context*/, const char* name) {
  const MemoryContext memory = CurrentMemoryContext;
  void* volatile found = nullptr;
  PG_TRY();
  {
    char *library = nullptr, *function = nullptr;
    host.split_name(name, &library, &function);
    if (library != nullptr) found = load_external_function(library, function, true, nullptr);
  }
  PG_CATCH();
  {
    MemoryContextSwitchTo(memory);
    resolver_error = CopyErrorData();
    FlushErrorState();
  }
  PG_END_TRY();
  return found;
}

// Frees it, and gives its first line without the place in the bitcode, which the user never sees.
const char* take_reason(char* message) {
  if (message == nullptr) return "out of memory";
  constexpr std::string_view kMark = ": error: ";
  const char* mark = std::strstr(message, kMark.data());
  const char* start = mark != nullptr ? mark + kMark.size() : message;
  const char* reason = pnstrdup(start, std::strcspn(start, "\n"));
  tessera_free(message);
  return reason;
}

void remember(const JitContext& owner, tessera_module* module) {
  const MemoryContext before = MemoryContextSwitchTo(TopMemoryContext);
  loaded = lappend(loaded, new (palloc(sizeof(Loaded))) Loaded{&owner, module});
  MemoryContextSwitchTo(before);
}

// Gives false if LLVM is to do it.
bool emit(LLVMJitContext& context) {
  const Stopwatch emission;
  const bool optimises = (context.base.flags & (PGJIT_OPT3 | PGJIT_INLINE)) != 0;
  const char* const options[] = {"-threads=1", optimises ? "-optimize" : nullptr, nullptr};
  LLVMMemoryBufferRef bitcode = host.write_bitcode(context.module);
  char* message = nullptr;
  tessera_module* module =
      tessera_jit_add(jit, host.buffer_start(bitcode), host.buffer_size(bitcode), options, &message);
  host.free_buffer(bitcode);
  const bool is_refusal = tessera_is_refusal(message) != 0;
  const char* reason = take_reason(message);
  if (module != nullptr) {
    remember(context.base, module);
    host.free_module(std::exchange(context.module, nullptr));
    context.compiled = true;
  }
  emission.charge(context.base.instr.emission_counter);
  if (resolver_error != nullptr) ReThrowError(std::exchange(resolver_error, nullptr));
  if (module != nullptr) {
    ereport(DEBUG1, errmsg("tessera: made the code of module %zu", context.module_generation), errhidestmt(true),
            errhidecontext(true));
    return true;
  }
  if (!is_refusal) ereport(ERROR, errmsg("tessera: %s", reason));
  report_refusal(reason, "LLVM makes this module's code");
  return false;
}

bool compile_pending(LLVMJitContext& context) {
  if ((context.base.flags & PGJIT_INLINE) != 0) {
    const Stopwatch inlining;
    host.take_in_bodies(context.module);
    inlining.charge(context.base.instr.inlining_counter);
  }
  if (jit_dump_bitcode) host.write_file(context.module, psprintf("%d.%zu.bc", MyProcPid, context.module_generation));
  return emit(context);
}

void release_context(JitContext* context) {
  host.callbacks.release_context(context);
  if (proc_exit_inprogress) return;
  for (int i = list_length(loaded) - 1; i >= 0; --i) {
    auto* each = static_cast<Loaded*>(list_nth(loaded, i));
    if (each->owner != context) continue;
    tessera_jit_remove(jit, each->module);
    loaded = list_delete_nth_cell(loaded, i);
    pfree(each);
  }
}

const char* host_path() { return psprintf("%s/llvmjit" DLSUFFIX, pkglib_path); }
void* host_if_loaded() { return dlopen(host_path(), RTLD_NOW | RTLD_NOLOAD); }

template <class Function>
bool find(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

// LLVMJitContext got its present layout along with llvm_inline_reset_caches.
bool find_host_functions(void* library) {
  decltype(&llvm_inline_reset_caches) marker = nullptr;
  return find(library, "llvm_get_function", host.get_function) && find(library, "llvm_inline_reset_caches", marker) &&
         find(library, "llvm_inline", host.take_in_bodies) &&
         find(library, "llvm_split_symbol_name", host.split_name) &&
         find(library, "LLVMWriteBitcodeToMemoryBuffer", host.write_bitcode) &&
         find(library, "LLVMWriteBitcodeToFile", host.write_file) &&
         find(library, "LLVMGetBufferStart", host.buffer_start) &&
         find(library, "LLVMGetBufferSize", host.buffer_size) &&
         find(library, "LLVMDisposeMemoryBuffer", host.free_buffer) &&
         find(library, "LLVMDisposeModule", host.free_module);
}

}  // namespace

void* llvm_get_function(LLVMJitContext* context, const char* funcname) {
  // This library may have been loaded though it is not the provider.
  if (host.get_function == nullptr) find(host_if_loaded(), "llvm_get_function", host.get_function);
  if (jit == nullptr) return host.get_function(context, funcname);
  if (context->compiled || compile_pending(*context)) {
    if (void* function = tessera_jit_lookup(jit, funcname)) return function;
  }
  // The bodies have been taken in already.
  const int flags = std::exchange(context->base.flags, context->base.flags & ~PGJIT_INLINE);
  void* volatile function = nullptr;
  PG_TRY();
  { function = host.get_function(context, funcname); }
  PG_FINALLY();
  { context->base.flags = flags; }
  PG_END_TRY();
  return function;
}

// A parallel worker loads all its leader's libraries, in their order, before it asks for a provider.
void _PG_init() { came_second = host_if_loaded() != nullptr; }

void _PG_jit_provider_init(JitProviderCallbacks* callbacks) {
  if (chosen_fallback() == Fallback::Misspelt) ereport(ERROR, errmsg("TESSERA_FALLBACK must be note, quiet or never"));
  void* library = nullptr;
  void* const initialise = load_external_function(host_path(), "_PG_jit_provider_init", true, &library);
  reinterpret_cast<JitProviderInit>(initialise)(callbacks);
  if (!find_host_functions(library) || came_second) {
    report_refusal(came_second ? "an llvmjit.so that was loaded earlier is not supported"
                               : "this version of llvmjit.so is not supported",
                   "LLVM makes the code");
    return;
  }
  char* message = nullptr;
  jit = tessera_jit_new(resolve, nullptr, &message);
  if (jit == nullptr) ereport(ERROR, errmsg("tessera: %s", take_reason(message)));
  if (jit_debugging_support) tessera_jit_show_to(jit, TESSERA_GDB);
  if (jit_profiling_support) tessera_jit_show_to(jit, TESSERA_PERF);
  host.callbacks = *callbacks;
  callbacks->release_context = release_context;
}
