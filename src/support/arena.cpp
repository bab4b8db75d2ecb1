#include "support/arena.h"

#include <algorithm>
#include <utility>

namespace tessera {

Arena::~Arena() {
  reset();
  while (spare_ != nullptr) ::operator delete(std::exchange(spare_, spare_->next));
}

void Arena::reset() {
  while (used_ != nullptr) {
    Chunk* chunk = std::exchange(used_, used_->next);
    chunk->next = std::exchange(spare_, chunk);
  }
  next_ = end_ = nullptr;
}

void Arena::next_chunk(size_t bytes) {
  constexpr size_t kUsualSize = size_t{1} << 18;
  // Chunks that are too small are freed, so that an arena never holds much more than its largest function needs.
  while (spare_ != nullptr && spare_->size < bytes) ::operator delete(std::exchange(spare_, spare_->next));
  if (spare_ == nullptr) {
    const size_t size = std::max(bytes, kUsualSize);
    spare_ = new (::operator new(sizeof(Chunk) + size)) Chunk{nullptr, size};
  }
  Chunk* chunk = std::exchange(spare_, spare_->next);
  chunk->next = std::exchange(used_, chunk);
  next_ = reinterpret_cast<std::byte*>(chunk + 1);
  end_ = next_ + chunk->size;
}

}  // namespace tessera
