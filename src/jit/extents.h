// Which parts of a range of addresses are free.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "jit/host.h"

namespace tessera::jit {

class Extents {
 public:
  explicit Extents(Extent all) : top_(all.start), end_(all.end()) {}

  // From the smallest hole that is sure to fit, or else from the top. All sizes are multiples of kGrain.
  std::optional<Address> take(size_t bytes, size_t align);
  // Returns the free extent that it becomes a part of.
  Extent give_back(Extent extent);

 private:
  void add_hole(Address start, Address end);
  void drop_hole(Extent hole);

  Address top_;  // all from here on is free, and no hole touches it
  const Address end_;
  std::map<Address, size_t> holes_;
  std::set<std::pair<size_t, Address>> by_size_;
};

}  // namespace tessera::jit
