// Thread-local variables of loaded code. The system has room only for those of files, so these are kept here.
// Such a variable's symbol stands for a ThreadVariable, which the code passes to __tessera_thread_address.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tessera::jit {

// Begins the name under which such a variable is shared, since it never stands for another kind of symbol.
inline constexpr std::string_view kThreadPrefix = "thread_local ";

// A section, of which each thread gets a copy when it first asks. A copy goes with its thread, or with the block.
struct ThreadBlock {
  // With no contents it starts as zeros.
  ThreadBlock(size_t bytes, size_t align, const void* contents);
  ThreadBlock(const ThreadBlock&) = delete;
  ThreadBlock& operator=(const ThreadBlock&) = delete;
  ~ThreadBlock();

  const size_t bytes, align;
  const void* const contents;
  const size_t number;  // which a later block may have again
};

struct ThreadVariable {
  const ThreadBlock* block;
  size_t offset;
  // With no block it is the host's, for which dlsym gives the calling thread's copy.
  void* library = nullptr;
  std::string name;
};

void* thread_address(const ThreadVariable* variable);

}  // namespace tessera::jit
