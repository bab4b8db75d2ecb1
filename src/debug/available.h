// Which facts hold at the start of each block, whatever path leads there.
#pragma once

#include <algorithm>
#include <ranges>
#include <utility>

#include "ir/graph.h"

namespace tessera::debug {

// A subject and what is known of it. Sets of them are sorted.
using Fact = u64;
using Facts = std::span<const Fact>;
constexpr Fact fact(u32 subject, u32 known) { return u64{subject} << 32 | known; }
constexpr u32 subject_of(Fact fact) { return fact >> 32; }
constexpr u32 known_of(Fact fact) { return static_cast<u32>(fact); }

// Keeps the work near-linear in the function's size. Once it is spent, less is said of the variables.
class Budget {
 public:
  explicit Budget(size_t size) : left_(static_cast<i64>(kPerItem * size + kLeast)) {}
  bool spend(size_t work) { return (left_ -= static_cast<i64>(work)) >= 0; }

 private:
  static constexpr size_t kPerItem = 1024, kLeast = 1 << 20;
  i64 left_;
};

template <class Blocks>
Vec<BlockId> postorder(const Blocks& blocks, BlockId entry, Arena& arena) {
  Vec<BlockId> order(arena), path(arena, {entry});
  Table<BlockId, u32> visits(arena, blocks.size());
  for (visits[entry] = 1; !path.empty();) {
    const BlockId block = path.back();
    if (visits[block] > blocks[block].edges.size()) {
      order.push_back(path.pop_back());
    } else if (const BlockId next = blocks[block].edges[visits[block]++ - 1].to; visits[next] == 0) {
      visits[next] = 1;
      path.push_back(next);
    }
  }
  return order;
}

// `run_through` gives the facts at the end of a block from those at its start.
template <class Blocks, class Transfer>
Table<BlockId, Facts> find_available(const Blocks& blocks, BlockId entry, Facts given, Budget budget, Arena& arena,
                                     Transfer run_through) {
  enum class State : u8 { Unreached, Changed, Settled };
  Table<BlockId, Facts> starts(arena, blocks.size());
  Table<BlockId, State> states(arena, blocks.size());
  const Vec<BlockId> order = postorder(blocks, entry, arena);
  Vec<Fact> common(arena);
  starts[entry] = given;
  states[entry] = State::Changed;
  for (bool changed = true; std::exchange(changed, false);) {
    for (const BlockId block : std::views::reverse(order)) {
      if (std::exchange(states[block], State::Settled) != State::Changed) continue;
      const Facts end = run_through(block, starts[block], budget);
      if (!budget.spend((1 + end.size()) * (1 + blocks[block].edges.size()))) {
        std::ranges::fill(starts, Facts());
        return starts;
      }
      for (const auto& edge : blocks[block].edges) {
        const bool is_first = states[edge.to] == State::Unreached;
        common.resize(end.size());
        common.resize(std::ranges::set_intersection(is_first ? end : starts[edge.to], end, common.begin()).out -
                      common.begin());
        if (!is_first && common.size() == starts[edge.to].size()) continue;
        starts[edge.to] = arena.copy<Fact>(common);
        changed |= std::exchange(states[edge.to], State::Changed) == State::Settled;
      }
    }
    budget.spend(order.size());
  }
  return starts;
}

}  // namespace tessera::debug
