#include "jit/process.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <string_view>

#include "support/error.h"

#if defined(__x86_64__) || defined(__i386__)
// NOLINTBEGIN(bugprone-reserved-identifier): they are libgcc's
extern "C" {
extern unsigned __cpu_model[], __cpu_features2[];
int __cpu_indicator_init();
}
// NOLINTEND(bugprone-reserved-identifier)
#endif

namespace tessera::jit {
namespace {

// What the resolvers of target_clones read is only in the part of libgcc that is linked into each program.
void* find_in_static_runtime([[maybe_unused]] std::string_view name) {
#if defined(__x86_64__) || defined(__i386__)
  if (name == "__cpu_model") return __cpu_model;
  if (name == "__cpu_features2") return __cpu_features2;
  if (name == "__cpu_indicator_init") return reinterpret_cast<void*>(__cpu_indicator_init);
#endif
  return nullptr;
}

void* find_in_libatomic(const char* name) {
  if (!std::string_view(name).starts_with("__atomic_") && !std::string_view(name).starts_with("atomic_"))
    return nullptr;
  static void* const library = dlopen("libatomic.so.1", RTLD_LAZY);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

void* cxx_runtime() {
  static void* const library = dlopen("libstdc++.so.6", RTLD_LAZY);
  if (library == nullptr) fail("libstdc++.so.6 cannot be loaded");
  return library;
}

}  // namespace

Process::Process() : runtime_(cxx_runtime()) {}

Address Process::find(const char* name) const {
  void* found = dlsym(RTLD_DEFAULT, name);
  if (found == nullptr) found = dlsym(runtime_, name);
  if (found == nullptr) found = find_in_libatomic(name);
  return reinterpret_cast<Address>(found != nullptr ? found : find_in_static_runtime(name));
}

std::optional<ThreadVariable> Process::find_thread_local(const std::string& name) const {
  for (void* library : {static_cast<void*>(RTLD_DEFAULT), runtime_}) {
    const void* copy = dlsym(library, name.c_str());
    Dl_info file;
    if (copy != nullptr && dladdr(copy, &file) == 0)  // any other symbol lies within a file
      return ThreadVariable{nullptr, 0, library, name};
  }
  return std::nullopt;
}

// x86's resolvers take nothing, and ARM's, RISC-V's and s390x's only the first of these. A bit in it tells AArch64's of
// the second.
Address call_ifunc_resolver(Address resolver) {
  const unsigned long features[] = {3 * sizeof(long), getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
  const u64 has_more = kHostMachine == EM_AARCH64 ? u64{1} << 62 : 0;
  return reinterpret_cast<Address (*)(unsigned long, const unsigned long*)>(resolver)(features[1] | has_more, features);
}

}  // namespace tessera::jit
