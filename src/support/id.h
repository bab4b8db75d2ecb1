#pragma once

#include <compare>

#include "support/bits.h"

namespace tessera {

// An index into one kind of table. A default-made one refers to nothing.
template <class Tag>
struct Id {
  u32 index = ~u32{0};

  constexpr Id() = default;
  constexpr explicit Id(u32 value) : index(value) {}
  constexpr explicit operator bool() const { return index != ~u32{0}; }
  friend constexpr auto operator<=>(Id, Id) = default;
};

}  // namespace tessera
