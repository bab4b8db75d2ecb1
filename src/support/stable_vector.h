#pragma once

#include <memory>

#include "support/bits.h"

namespace tessera {

// An array whose elements never move, so that one thread may append while others read elements that they know of.
template <class T>
class StableVector {
 public:
  size_t size() const { return size_; }
  const T& operator[](size_t index) const {
    const size_t place = index + kFirstSize;
    return segments_[segment_of(place)][place - std::bit_floor(place)];
  }
  void push_back(T item) {
    const size_t place = size_ + kFirstSize;
    std::unique_ptr<T[]>& segment = segments_[segment_of(place)];
    if (!segment) segment = std::make_unique<T[]>(place);
    segment[place - std::bit_floor(place)] = std::move(item);
    ++size_;
  }

 private:
  static constexpr size_t kFirstSize = 4;  // each later segment is twice the one before
  static size_t segment_of(size_t place) { return std::bit_width(place / kFirstSize / 2); }

  std::unique_ptr<T[]> segments_[32];
  size_t size_ = 0;
};

}  // namespace tessera
