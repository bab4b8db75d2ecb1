// Finds where each value is live, by walking back from its uses to its definition. The work is in proportion to the
// answer, and a value that stays in its block costs no walk at all.
#include <algorithm>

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
        work_(state.arena.uninitialised<u32>(state.blocks.size())),
        found_(state.arena.uninitialised<Segment>(state.blocks.size())) {}

  void run() {
    Segment* single = state_.arena.uninitialised<Segment>(state_.defined.size());
    for (const VReg id : state_.defined) {
      const Value& value = state_.values[id];
      Web& web = state_.webs[value.web];
      if (value.far_uses != kNone) {
        const std::span<Segment> segments = gather(id, mark_blocks(value));
        web.first_segment = segments.data();
        web.segment_count = web.segment_capacity = segments.size();
      } else if (value.def < value.end) {
        *single = {value.def, value.end, id};
        web.first_segment = single++;
        web.segment_count = web.segment_capacity = 1;
      }
    }
  }

 private:
  // Marks the blocks that the value is live into, sets their `ends_`, and returns the last.
  u32 mark_blocks(const Value& value) {
    const Block* blocks = state_.blocks.data();
    u32* top = work_;
    u32 last = value.block;
    const auto reach = [&](u32 block, Position end) {
      if (ends_[block] == 0) {
        marks_[block / 64] |= u64{1} << block % 64;
        last = std::max(last, block);
        *top++ = block;
      }
      ends_[block] = end;
    };
    ends_[value.block] = blocks[value.block].end;
    for (u32 use = value.far_uses; use != kNone; use = state_.far_uses[use].next)
      reach(state_.far_uses[use].block, state_.far_uses[use].end);
    while (top != work_) {
      const u32 block = *--top;
      const bool definition_dominates_use = block > value.block;
      TESSERA_CHECK(definition_dominates_use);
      for (const Edge* edge : blocks[block].in) reach(edge->from, blocks[edge->from].end);
    }
    return last;
  }

  // Turns the marks into segments, and clears them.
  std::span<Segment> gather(VReg id, u32 last) {
    const Value& value = state_.values[id];
    Segment* segment = found_;
    *segment = {value.def, ends_[value.block], id};
    ends_[value.block] = 0;
    for (u32 word = value.block / 64; word <= last / 64; ++word) {
      for (u64 bits = marks_[word]; bits != 0; bits &= bits - 1) {
        const u32 block = word * 64 + std::countr_zero(bits);
        const Position start = state_.blocks[block].start;
        if (segment->to != start) *++segment = {start, 0, id};
        segment->to = ends_[block];
        ends_[block] = 0;
      }
      marks_[word] = 0;
    }
    return state_.arena.copy(std::span<const Segment>(found_, segment + 1));
  }

  Allocation& state_;
  std::span<Position> ends_;  // for each block, where the value stops being live in it; zero if it never is
  std::span<u64> marks_;
  u32* work_;
  Segment* found_;
};

}  // namespace

void find_live_segments(Allocation& state) { LivenessFinder(state).run(); }

}  // namespace tessera::regalloc
