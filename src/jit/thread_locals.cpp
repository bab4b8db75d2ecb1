// A thread reads its own list of copies with no lock. Only it changes the list's length, and another thread changes
// only the entry of a block that no code uses any more; both under the lock.
#include "jit/thread_locals.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <list>
#include <mutex>
#include <new>
#include <vector>

#include "support/bits.h"

namespace tessera::jit {
namespace {

using Copies = std::vector<void*>;  // by the block's number

struct AllCopies {
  std::mutex mutex;
  std::list<Copies> threads;
  std::vector<size_t> free_numbers;  // with room for all
  size_t numbers = 0;
  pthread_key_t key{};  // whose destructor runs after those of C++'s thread-local objects
};

thread_local Copies* own_copies = nullptr;

AllCopies& all_copies();

void free_own_copies(void*) {
  const std::lock_guard lock(all_copies().mutex);
  std::ranges::for_each(*own_copies, std::free);
  all_copies().threads.remove_if([](const Copies& copies) { return &copies == own_copies; });
  own_copies = nullptr;
}

// It is never freed, since destructors that run at exit may need it.
AllCopies& all_copies() {
  static AllCopies* const all = [] {
    auto* const made = new AllCopies;
    if (pthread_key_create(&made->key, free_own_copies) != 0) throw std::bad_alloc();
    // Threads will call this file as they end, even if the host has closed it.
    if (Dl_info own; dladdr(reinterpret_cast<void*>(free_own_copies), &own) != 0)
      dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    const auto unlock = [] { all_copies().mutex.unlock(); };
    pthread_atfork([] { all_copies().mutex.lock(); }, unlock, unlock);
    return made;
  }();
  return *all;
}

size_t take_block_number() {
  AllCopies& all = all_copies();
  const std::lock_guard lock(all.mutex);
  if (all.free_numbers.empty()) {
    if (all.free_numbers.capacity() == all.numbers) all.free_numbers.reserve(2 * all.numbers + 1);
    return all.numbers++;
  }
  const size_t number = all.free_numbers.back();
  all.free_numbers.pop_back();
  return number;
}

// The code that asks has no way to hear of a failure, so the lack of memory ends the process, as it does for a file's.
[[gnu::noinline]] void* make_copy(const ThreadBlock& block) noexcept {
  const size_t align = std::max(block.align, sizeof(void*));
  void* const copy = std::aligned_alloc(align, align_up(block.bytes + 1, align));
  if (copy == nullptr) std::abort();
  if (block.contents != nullptr)
    std::memcpy(copy, block.contents, block.bytes);
  else
    std::memset(copy, 0, block.bytes);
  AllCopies& all = all_copies();
  const std::lock_guard lock(all.mutex);
  if (own_copies == nullptr) {
    own_copies = &all.threads.emplace_back();
    pthread_setspecific(all.key, own_copies);
  }
  if (own_copies->size() <= block.number) own_copies->resize(block.number + 1);
  return (*own_copies)[block.number] = copy;
}

}  // namespace

ThreadBlock::ThreadBlock(size_t bytes, size_t align, const void* contents)
    : bytes(bytes), align(align), contents(contents), number(take_block_number()) {}

ThreadBlock::~ThreadBlock() {
  AllCopies& all = all_copies();
  const std::lock_guard lock(all.mutex);
  for (Copies& copies : all.threads) {
    if (number >= copies.size()) continue;
    std::free(copies[number]);
    copies[number] = nullptr;
  }
  all.free_numbers.push_back(number);
}

void* thread_address(const ThreadVariable* variable) {
  const ThreadBlock* const block = variable->block;
  if (block == nullptr) return dlsym(variable->library, variable->name.c_str());
  const Copies* const copies = own_copies;
  void* const copy = copies != nullptr && block->number < copies->size() ? (*copies)[block->number] : nullptr;
  return static_cast<char*>(copy != nullptr ? copy : make_copy(*block)) + variable->offset;
}

}  // namespace tessera::jit
