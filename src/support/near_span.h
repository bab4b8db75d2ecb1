// A span of at most 255 elements that holds the distance to them, and not their address. A table of these needs no
// relocations, which would take more room than the table itself.
#pragma once

#include <cstdint>
#include <span>

#include "support/bits.h"

namespace tessera {

template <class T>
class NearSpan {
 public:
  constexpr NearSpan() = default;
  // For a constant table: the elements lie that many bytes from where this span does.
  constexpr NearSpan(i64 distance, u8 count) : bits_(distance * kCounts + count) {}
  template <class Range>
  NearSpan(const Range& elements) {  // NOLINT(google-explicit-constructor)
    point_at(elements);
  }
  NearSpan(const NearSpan& other) { point_at(other); }
  NearSpan& operator=(const NearSpan& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    point_at(other);
    return *this;
  }
  ~NearSpan() = default;

  const T* data() const {
    return reinterpret_cast<const T*>(address_of(this) + (bits_ >> kCountBits));  // NOLINT(performance-no-int-to-ptr)
  }
  size_t size() const { return static_cast<u8>(bits_); }
  bool empty() const { return size() == 0; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  const T& operator[](size_t index) const { return data()[index]; }
  const T& back() const { return end()[-1]; }

 private:
  static constexpr unsigned kCountBits = 8;
  static constexpr i64 kCounts = i64{1} << kCountBits;

  static std::intptr_t address_of(const void* place) { return reinterpret_cast<std::intptr_t>(place); }
  void point_at(std::span<const T> elements) {
    bits_ = (address_of(elements.data()) - address_of(this)) * kCounts + static_cast<i64>(elements.size());
  }

  i64 bits_ = 0;
};

}  // namespace tessera
