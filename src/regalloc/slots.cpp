// Lists the holdings that each split web has in registers, and gives a frame slot to those that leave a hole. Webs
// share a slot when one ends before the other starts.
#include <algorithm>

#include "regalloc/allocation.h"
#include "regalloc/fold.h"

namespace tessera::regalloc {
namespace {

void list_holdings(Allocation& state) {
  const auto is_holding = [&](const Range& range) { return range.reg != Reg::None && state.webs[range.web].split; };
  for (const Range& range : state.ranges) {
    if (is_holding(range)) state.webs[range.web].holding_count += range.segments.size();
  }
  for (const WebId id : state.split_webs) {
    Web& web = state.webs[id];
    web.first_holding = state.arena.uninitialised<Holding>(web.holding_count);
    web.holding_count = 0;
  }
  for (const Range& range : state.ranges) {
    if (!is_holding(range)) continue;
    Web& web = state.webs[range.web];
    for (const Segment& segment : range.segments)
      web.first_holding[web.holding_count++] = {segment.from, segment.to, range.reg};
  }
  for (const WebId id : state.split_webs) {
    const Web& web = state.webs[id];
    std::sort(web.first_holding, web.first_holding + web.holding_count,
              [](const Holding& left, const Holding& right) { return left.from < right.from; });
  }
}

bool needs_slot(const Web& web) {
  u32 uncovered = 0;
  for (const Segment& segment : web.segments()) uncovered += segment.to - segment.from;
  for (const Holding& holding : std::span(web.first_holding, web.holding_count)) uncovered -= holding.to - holding.from;
  return uncovered != 0 && web.remat == nullptr;
}

struct Tenancy {
  Position end;
  SlotId slot;
};

bool ends_later(const Tenancy& left, const Tenancy& right) {
  return left.end != right.end ? left.end > right.end : left.slot > right.slot;
}

}  // namespace

void assign_slots(Allocation& state) {
  if (state.split_webs.empty()) return;
  list_holdings(state);
  Vec<u64> order(state.arena);
  for (const WebId id : state.split_webs) {
    if (needs_slot(state.webs[id])) order.push_back(u64{state.webs[id].first_segment->from} << 32 | id.index);
  }
  std::sort(order.begin(), order.end());
  constexpr size_t kSizes = 9;  // the powers of two that VRegInfo::bytes rounds up to
  const std::span<Vec<Tenancy>> heaps = state.arena.array(kSizes, Vec<Tenancy>(state.arena));
  for (const u64 key : order) {
    Web& web = state.webs[WebId(static_cast<u32>(key))];
    const u32 size = std::bit_ceil<u32>(web.info.bytes);
    Vec<Tenancy>& heap = heaps[std::countr_zero(size)];
    if (!heap.empty() && heap[0].end <= web.first_segment->from && !state.info.frame().calls_returns_twice) {
      std::pop_heap(heap.begin(), heap.end(), ends_later);
      web.slot = heap.pop_back().slot;
    } else {
      web.slot =
          state.info.slots.add({.kind = FrameSlot::Kind::Spill, .align = state.target.spill_align(size), .size = size});
    }
    heap.push_back({web.segments().back().to, web.slot});
    std::push_heap(heap.begin(), heap.end(), ends_later);
  }
}

}  // namespace tessera::regalloc
