#include "jit/extents.h"

#include <iterator>

namespace tessera::jit {

void Extents::add_hole(Address start, Address end) {
  if (start == end) return;
  holes_.emplace(start, end - start);
  by_size_.emplace(end - start, start);
}

void Extents::drop_hole(Extent hole) {
  holes_.erase(hole.start);
  by_size_.erase({hole.bytes, hole.start});
}

std::optional<Address> Extents::take(size_t bytes, size_t align) {
  const auto found = by_size_.lower_bound({bytes + (align > kGrain ? align - kGrain : 0), 0});
  const bool is_from_top = found == by_size_.end();
  const Extent free = is_from_top ? Extent{top_, end_ - top_} : Extent{found->second, found->first};
  const u64 start = align_up(free.start, align);
  if (start + bytes > free.end()) return std::nullopt;
  if (is_from_top) {
    top_ = start + bytes;
  } else {
    drop_hole(free);
    add_hole(start + bytes, free.end());
  }
  add_hole(free.start, start);
  return start;
}

Extent Extents::give_back(Extent extent) {
  Address start = extent.start, end = extent.end();
  if (const auto next = holes_.find(end); next != holes_.end()) {
    end += next->second;
    drop_hole({next->first, next->second});
  }
  if (const auto next = holes_.lower_bound(start); next != holes_.begin()) {
    const Extent before{std::prev(next)->first, std::prev(next)->second};
    if (before.end() == start) {
      start = before.start;
      drop_hole(before);
    }
  }
  if (end == top_) {
    top_ = start;
    return {start, end_ - start};
  }
  add_hole(start, end);
  return {start, end - start};
}

}  // namespace tessera::jit
