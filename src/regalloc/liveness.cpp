// Finds where each value is live, by walking back from its uses to its definition. The work is in proportion to the
// answer, and a value that stays in its block costs no walk at all.
//
// The answer can be as large as the values times the blocks, so the walks share a limit. A value whose walk is cut
// short counts as live from its definition to the end of the function, and stays in memory, where that harms no other.
// Values that can be made again lose least by that, so they go last.
#include <algorithm>
#include <utility>

#include "regalloc/allocation.h"
#include "support/error.h"

namespace tessera::regalloc {
namespace {

class LivenessFinder {
 public:
  explicit LivenessFinder(Allocation& state)
      : state_(state),
        ends_(state.arena.array<Position>(state.blocks.size())),
        marks_(state.arena.array<u64>(state.blocks.size() / 64 + 1)),
        reached_(state.arena.uninitialised<u32>(state.blocks.size())),
        found_(state.arena.uninitialised<Segment>(state.blocks.size())),
        work_(state.allowed_work()) {}

  void run() {
    Segment* single = state_.arena.uninitialised<Segment>(state_.defined.size());
    Vec<VReg> last(state_.arena);
    for (const VReg id : state_.defined) {
      const Value& value = state_.values[id];
      Web& web = state_.webs[value.web];
      if (value.far_uses != kNone && web.remat != nullptr) {
        last.push_back(id);
      } else if (value.far_uses != kNone) {
        find_far(id);
      } else if (value.def < value.end) {
        *single = {value.def, value.end, id};
        web.first_segment = single++;
        web.segment_count = web.segment_capacity = 1;
      }
    }
    for (const VReg id : last) find_far(id);
  }

 private:
  void find_far(VReg id) {
    const Value& value = state_.values[id];
    Web& web = state_.webs[value.web];
    work_ += state_.limit.per_step;  // so that a short walk is always finished
    web.stays_in_memory = !walk(value);
    const std::span<Segment> segments = web.stays_in_memory ? to_the_end(id) : gather(id);
    web.first_segment = segments.data();
    web.segment_count = web.segment_capacity = segments.size();
  }

  // Lists the blocks that the value is live into, and sets their `ends_`. False if that is too much work.
  bool walk(const Value& value) {
    const Block* blocks = state_.blocks.data();
    u32* top = reached_;
    u32 last = value.block;
    const auto reach = [&](u32 block, Position end) {
      last = std::max(last, block);
      *top = block;
      top += std::exchange(ends_[block], end) == 0 ? 1 : 0;
    };
    ends_[value.block] = blocks[value.block].end;
    for (u32 use = value.far_uses; use != kNone; use = state_.far_uses[use].next)
      reach(state_.far_uses[use].block, state_.far_uses[use].end);
    const u32* next = reached_;
    i64 work = work_;
    for (; next != top && std::ssize(blocks[*next].in) < work; ++next) {
      const bool definition_dominates_use = *next > value.block;
      TESSERA_CHECK(definition_dominates_use);
      const std::span<Edge*> in = blocks[*next].in;
      work -= std::ssize(in) + 1;
      for (const Edge* edge : in) reach(edge->from, blocks[edge->from].end);
    }
    work_ = work;
    reached_count_ = top - reached_;
    last_ = last;
    return next == top;
  }

  // Calls `visit` with the blocks that were reached, in order. Unless they are far apart, a row of bits sorts them.
  template <class Visit>
  void each_reached(u32 first, Visit visit) {
    const std::span<u32> reached(reached_, reached_count_);
    if (reached.size() < (last_ - first) / 256) {
      std::ranges::sort(reached);
      std::ranges::for_each(reached, visit);
      return;
    }
    for (const u32 block : reached) marks_[block / 64] |= u64{1} << block % 64;
    for (u32 word = first / 64; word <= last_ / 64; ++word) {
      for (u64 bits = std::exchange(marks_[word], 0); bits != 0; bits &= bits - 1)
        visit(word * 64 + std::countr_zero(bits));
    }
  }

  // These two give the segments, and clear `ends_`.
  std::span<Segment> gather(VReg id) {
    const Value& value = state_.values[id];
    Segment* segment = found_;
    *segment = {value.def, std::exchange(ends_[value.block], 0), id};
    each_reached(value.block, [&](u32 block) {
      const Position start = state_.blocks[block].start;
      if (segment->to != start) *++segment = {start, 0, id};
      segment->to = std::exchange(ends_[block], 0);
    });
    return state_.arena.copy(std::span<const Segment>(found_, segment + 1));
  }

  std::span<Segment> to_the_end(VReg id) {
    const Value& value = state_.values[id];
    ends_[value.block] = 0;
    for (const u32 block : std::span(reached_, reached_count_)) ends_[block] = 0;
    return state_.arena.array<Segment>(1, {value.def, state_.blocks.back().end, id});
  }

  Allocation& state_;
  std::span<Position> ends_;  // for each block, where the value stops being live in it; zero if it never is
  std::span<u64> marks_;
  u32* reached_;
  Segment* found_;
  i64 work_;
  u32 reached_count_ = 0;
  u32 last_ = 0;  // of the blocks that were reached
};

}  // namespace

void find_live_segments(Allocation& state) { LivenessFinder(state).run(); }

}  // namespace tessera::regalloc
