#include "regalloc/forecast.h"

#include <algorithm>

namespace tessera::regalloc {

Forecast::Lanes Forecast::savings(const RangeGraph& graph, std::span<const Choice> choices) {
  free_.reserve(graph.nodes.size());
  held_.reserve(graph.nodes.size());
  find_free(graph, choices);
  const Lanes first = sweep(graph, choices, free_.data());
  return graph.has_loop ? sweep(graph, choices, held_.data()) : first;
}

// Of a register with several units, the first stands for all.
void Forecast::find_free(const RangeGraph& graph, std::span<const Choice> choices) {
  constexpr u32 kBits = 32;
  std::array<const u64*, kLanes> rows;
  for (size_t lane = 0; lane < kLanes; ++lane)
    rows[lane] = state_.occupancy.busy_row(*Units(choices[std::min(lane, choices.size() - 1)].units));
  std::array<u32, kLanes> window{};
  u32 loaded = kNone;
  Lanes* out = free_.data();
  for (const RangeGraph::Node& node : graph.nodes) {
    std::array<u32, kLanes> busy;
    busy.fill(node.taken ? 1 : 0);
    for (Position at = node.from; at < node.to && !node.taken; at = (at / kBits + 1) * kBits) {
      if (at / kBits != loaded) {
        loaded = at / kBits;
        for (size_t lane = 0; lane < kLanes; ++lane) window[lane] = rows[lane][loaded / 2] >> loaded % 2 * kBits;
      }
      const u32 mask = low_bits(node.to - loaded * kBits) & ~u32{0} << at % kBits;
      for (size_t lane = 0; lane < kLanes; ++lane) busy[lane] |= window[lane] & mask;
    }
    for (size_t lane = 0; lane < kLanes; ++lane) (*out)[lane] = busy[lane] == 0 ? 1 : 0;
    ++out;
  }
}

// `looped` gives the chances on links that lead backwards.
Forecast::Lanes Forecast::sweep(const RangeGraph& graph, std::span<const Choice> choices, const Lanes* looped) {
  Lanes saved{};
  Lanes hinted{};
  const RangeGraph::Pull* pull = graph.pulls.begin();
  for (u32 id = 0; id < graph.nodes.size(); ++id) {
    Lanes arriving{};
    auto total = static_cast<float>(graph.nodes[id].entering);
    graph.cut.each_link_to(id, [&](u32 from, Cost cost) {
      const Lanes& before = from < id ? held_[from] : looped[from];
      const auto weight = static_cast<float>(cost);
      for (size_t lane = 0; lane < kLanes; ++lane) arriving[lane] += weight * before[lane];
      total += weight;
    });
    const Lanes free = free_[id];
    if (total == 0) {
      arriving = free;
    } else {
      const float scale = 1 / total;
      for (size_t lane = 0; lane < kLanes; ++lane) arriving[lane] *= free[lane] * scale;
    }
    held_[id] = arriving;
    for (; pull != graph.pulls.end() && pull->node == id; ++pull) {
      const auto amount = static_cast<float>(pull->amount);
      if (pull->only == Reg::None) {
        for (size_t lane = 0; lane < kLanes; ++lane) saved[lane] += amount * arriving[lane];
        held_[id] = free;
        continue;
      }
      for (size_t lane = 0; lane < choices.size(); ++lane) {
        if (choices[lane].reg == pull->only) hinted[lane] += amount * free_[id][lane] / 2;
      }
    }
  }
  for (size_t lane = 0; lane < kLanes; ++lane) saved[lane] += hinted[lane];
  return saved;
}

}  // namespace tessera::regalloc
