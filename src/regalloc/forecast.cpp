#include "regalloc/forecast.h"

#include <algorithm>
#include <utility>

namespace tessera::regalloc {
namespace {

using Four = Forecast::Four;

// For each of the four low bits: one if it is set, and else zero.
Four ones_for(u32 bits) {
  static constexpr Four kTable[] = {{0, 0, 0, 0}, {1, 0, 0, 0}, {0, 1, 0, 0}, {1, 1, 0, 0}, {0, 0, 1, 0}, {1, 0, 1, 0},
                                    {0, 1, 1, 0}, {1, 1, 1, 0}, {0, 0, 0, 1}, {1, 0, 0, 1}, {0, 1, 0, 1}, {1, 1, 0, 1},
                                    {0, 0, 1, 1}, {1, 0, 1, 1}, {0, 1, 1, 1}, {1, 1, 1, 1}};
  return kTable[bits & 15];
}

}  // namespace

Forecast::Lanes Forecast::savings(const RangeGraph& graph, std::span<const Choice> choices, unsigned first) {
  held_.reserve(graph.nodes.size());
  auto saved = std::bit_cast<Lanes>(choices.size() <= kLanes / 2 ? settle<kLanes / 8>(graph, first)
                                                                 : settle<kLanes / 4>(graph, first));
  for (const RangeGraph::Pull& pull : graph.pulls) {
    if (pull.only == Reg::None) continue;
    const size_t lane = std::ranges::find(choices, pull.only, &Choice::reg) - choices.begin();
    if (lane < choices.size() && (graph.nodes[pull.node].free >> (first + lane) & 1) != 0)
      saved[lane] += static_cast<float>(pull.amount) / 2;
  }
  return saved;
}

template <size_t kFours>
Forecast::Chances Forecast::settle(const RangeGraph& graph, unsigned first) {
  if (graph.has_loop) {
    // At first a link that leads backwards counts as bringing the value in any register that is free there.
    for (Chances* held = held_.data(); const RangeGraph::Node& node : graph.nodes) {
      for (size_t i = 0; i < kFours; ++i) held->fours[i] = ones_for(node.free >> (first + 4 * i));
      ++held;
    }
    sweep<kFours>(graph, first);
  }
  return sweep<kFours>(graph, first);
}

template <size_t kFours>
Forecast::Chances Forecast::sweep(const RangeGraph& graph, unsigned first) {
  Chances saved{};
  Chances* const held = held_.data();
  const RangeGraph::Pull* pull = graph.pulls.begin();
  const RangeGraph::Pull* const last_pull = graph.pulls.end();
  for (u32 id = 0; const RangeGraph::Node& node : graph.nodes) {
    Cost wanted = 0;
    for (; pull != last_pull && pull->node == id; ++pull) wanted += pull->only == Reg::None ? pull->amount : 0;
    const u32 free = node.free >> first;
    Chances arriving{};
    if (free != 0) {
      Cost total = node.entering;
      graph.cut.each_link_to(id, [&](u32 from, Cost cost) {
        for (size_t i = 0; i < kFours; ++i) arriving.fours[i] += static_cast<float>(cost) * held[from].fours[i];
        total += cost;
      });
      const float scale = total != 0 ? 1 / static_cast<float>(total) : 0, defined = total != 0 ? 0 : 1;
      for (size_t i = 0; i < kFours; ++i) {
        const Four ones = ones_for(free >> 4 * i);
        arriving.fours[i] = (arriving.fours[i] * scale + defined) * ones;
        if (wanted != 0) saved.fours[i] += static_cast<float>(wanted) * std::exchange(arriving.fours[i], ones);
      }
    }
    held[id++] = arriving;
  }
  return saved;
}

}  // namespace tessera::regalloc
