#include "jit/unwind.h"

#include <dlfcn.h>

#include <map>
#include <mutex>

namespace tessera::jit {
namespace {

constexpr char kFindIndex[] = "__gnu_Unwind_Find_exidx";

struct Indexes {
  std::mutex mutex;
  std::map<Address, ExceptionIndex> by_end;
};

// It is never freed, since destructors that run at exit may throw and catch.
Indexes& indexes() {
  static auto* const all = new Indexes;
  return *all;
}

Address find_index(Address code, int* entries) {
  {
    const std::lock_guard lock(indexes().mutex);
    const auto found = indexes().by_end.upper_bound(code);
    if (found != indexes().by_end.end() && found->second.code <= code) {
      *entries = found->second.entries;
      return found->second.table;
    }
  }
  static const auto in_files = reinterpret_cast<decltype(&find_index)>(dlsym(RTLD_NEXT, kFindIndex));
  return in_files(code, entries);
}

}  // namespace

KnownTable add_frames(Address table) {
  // Some C libraries have old functions of these names too, which the unwinder never asks.
  static void* const library = dlopen("libgcc_s.so.1", RTLD_LAZY);
  const auto hook = [](const char* name) { return reinterpret_cast<void (*)(void*)>(dlsym(library, name)); };
  void* const start = reinterpret_cast<void*>(table);
  hook("__register_frame")(start);
  return {start, hook("__deregister_frame")};
}

KnownTable add_index(const ExceptionIndex& index) {
  KnownTable known(nullptr, [end = index.code_end](void*) {
    const std::lock_guard lock(indexes().mutex);
    indexes().by_end.erase(end);
  });
  const std::lock_guard lock(indexes().mutex);
  indexes().by_end.emplace(index.code_end, index);
  return known;
}

bool are_indexes_seen() {
  Dl_info first{}, own{};
  dladdr(dlsym(RTLD_DEFAULT, kFindIndex), &first);
  dladdr(reinterpret_cast<void*>(find_index), &own);
  return first.dli_fbase == own.dli_fbase;
}

}  // namespace tessera::jit

#ifdef __arm__
// ARM's unwinder cannot be told of code. It asks the C library for an index by this name, so this stands in front.
extern "C" [[gnu::visibility("default")]] uintptr_t __gnu_Unwind_Find_exidx(uintptr_t code, int* entries) {
  return tessera::jit::find_index(code, entries);
}
#endif
