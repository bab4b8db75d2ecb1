#include "support/arena.h"

#include <array>
#include <atomic>
#include <utility>

namespace tessera {
namespace {

constexpr size_t kUsualChunk = size_t{63} << 10;
constexpr size_t kLargestInUsualChunk = kUsualChunk / 4;
constexpr unsigned kMostSpareChunks = 4;
#ifdef __SANITIZE_ADDRESS__
constexpr size_t kMostLeftChunks = 0;  // so that any use of a dead arena shows
#else
constexpr size_t kMostLeftChunks = 8;
#endif

// Usual chunks that dead arenas have left for the next. A JIT makes several arenas for each small module, and malloc
// may give their memory back to the system each time.
std::array<std::atomic<void*>, kMostLeftChunks> left_chunks;

void leave_chunk(void* chunk) {
  for (std::atomic<void*>& slot : left_chunks)
    if (void* empty = nullptr; slot == nullptr && slot.compare_exchange_strong(empty, chunk)) return;
  ::operator delete(chunk);
}

void* take_left_chunk() {
  for (std::atomic<void*>& slot : left_chunks)
    if (void* chunk = slot != nullptr ? slot.exchange(nullptr) : nullptr) return chunk;
  return nullptr;
}

}  // namespace

Arena::~Arena() {
  reset();
  while (spare_ != nullptr) leave_chunk(std::exchange(spare_, spare_->next));
}

void Arena::reset() {
  unsigned spares = 0;
  for (const Chunk* chunk = spare_; chunk != nullptr; chunk = chunk->next) ++spares;
  while (used_ != nullptr) {
    Chunk* chunk = std::exchange(used_, used_->next);
    if (chunk->size == kUsualChunk && spares++ < kMostSpareChunks)
      chunk->next = std::exchange(spare_, chunk);
    else
      ::operator delete(chunk);
  }
  next_ = end_ = nullptr;
}

// A large request gets a chunk of its own, and the current one stays in use.
void* Arena::take_from_new_chunk(size_t bytes) {
  const bool is_large = bytes > kLargestInUsualChunk;
  const size_t size = is_large ? bytes : kUsualChunk;
  void* memory = is_large ? nullptr : spare_ != nullptr ? std::exchange(spare_, spare_->next) : take_left_chunk();
  if (memory == nullptr) memory = ::operator new(sizeof(Chunk) + size);
  auto* const chunk = new (memory) Chunk{nullptr, size};
  chunk->next = std::exchange(used_, chunk);
  auto* start = reinterpret_cast<std::byte*>(chunk + 1);
  if (!is_large) {
    next_ = start + bytes;
    end_ = start + size;
  }
  return start;
}

}  // namespace tessera
