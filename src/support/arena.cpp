#include "support/arena.h"

#include <utility>

namespace tessera {
namespace {

constexpr size_t kUsualChunk = size_t{63} << 10;
constexpr size_t kLargestInUsualChunk = kUsualChunk / 4;
constexpr unsigned kMostSpareChunks = 4;

}  // namespace

Arena::~Arena() {
  reset();
  while (spare_ != nullptr) ::operator delete(std::exchange(spare_, spare_->next));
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
  Chunk* chunk = !is_large && spare_ != nullptr ? std::exchange(spare_, spare_->next)
                                                : new (::operator new(sizeof(Chunk) + size)) Chunk{nullptr, size};
  chunk->next = std::exchange(used_, chunk);
  auto* start = reinterpret_cast<std::byte*>(chunk + 1);
  if (!is_large) {
    next_ = start + bytes;
    end_ = start + size;
  }
  return start;
}

}  // namespace tessera
