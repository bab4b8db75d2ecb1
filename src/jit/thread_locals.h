// Thread-local variables of loaded code. The system has room only for those of files, so libgcc's emulation keeps them.
// Such a variable's symbol stands for a ThreadVariable, which the code passes to __tessera_thread_address.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <string>
#include <string_view>

extern "C" void* __emutls_get_address(void* block);  // NOLINT(bugprone-reserved-identifier): it is libgcc's

namespace tessera::jit {

// Begins the name under which such a variable is shared, since it never stands for another kind of symbol.
inline constexpr std::string_view kThreadPrefix = "thread_local ";

// A section, of which each thread gets a copy when it first asks. The layout is libgcc's.
struct ThreadBlock {
  size_t bytes, align;
  size_t number;  // which libgcc gives it
  const void* contents;
};

struct ThreadVariable {
  ThreadBlock* block;
  size_t offset;
  // With no block it is the host's, for which dlsym gives the calling thread's copy.
  void* library = nullptr;
  std::string name;
};

inline void* thread_address(const ThreadVariable* variable) {
  if (variable->block == nullptr) return dlsym(variable->library, variable->name.c_str());
  return static_cast<char*>(__emutls_get_address(variable->block)) + variable->offset;
}

}  // namespace tessera::jit
