// A hash map whose memory comes from an arena.
#pragma once

#include <tsl/robin_map.h>

#include "support/arena.h"

namespace tessera::read {

template <class T>
struct ArenaAllocator {
  using value_type = T;

  explicit ArenaAllocator(Arena& memory) : arena(&memory) {}
  template <class U>
  ArenaAllocator(const ArenaAllocator<U>& other) : arena(other.arena) {}  // NOLINT(google-explicit-constructor)

  T* allocate(size_t count) { return reinterpret_cast<T*>(arena->uninitialised<std::byte>(count * sizeof(T))); }
  void deallocate(T*, size_t) {}
  bool operator==(const ArenaAllocator&) const = default;

  Arena* arena;
};

// The standard hash of an integer is the integer, whose low bits alone would choose the bucket.
struct MixingHash {
  size_t operator()(u64 key) const { return (key * 0x9e3779b97f4a7c15) >> 32; }
  size_t operator()(std::string_view key) const { return std::hash<std::string_view>()(key); }
};

template <class Key, class Value>
class ArenaMap : public tsl::robin_map<Key, Value, MixingHash, std::equal_to<>, ArenaAllocator<std::pair<Key, Value>>> {
 public:
  ArenaMap(Arena& arena, size_t buckets) : ArenaMap::robin_map(buckets, ArenaAllocator<std::pair<Key, Value>>(arena)) {}
};

}  // namespace tessera::read
