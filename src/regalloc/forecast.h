// Estimates what each register would save a range, so that only the promising ones need a cut.
//
// It follows, for all registers at once, the chance that a value which was in a register at its last use has found
// that register free ever since.
#pragma once

#include <array>

#include "regalloc/range_graph.h"

namespace tessera::regalloc {

class Forecast {
 public:
  static constexpr size_t kLanes = 16;
  using Lanes = std::array<float, kLanes>;

  explicit Forecast(Allocation& state) : state_(state), free_(state.arena), held_(state.arena) {}

  // There are at most kLanes `choices`.
  Lanes savings(const RangeGraph& graph, std::span<const Choice> choices);

 private:
  void find_free(const RangeGraph& graph, std::span<const Choice> choices);
  Lanes sweep(const RangeGraph& graph, std::span<const Choice> choices, const Lanes* looped);

  Allocation& state_;
  // Only their room is used: for each node, one where the register is free, and the chance that it holds the value.
  Vec<Lanes> free_;
  Vec<Lanes> held_;
};

}  // namespace tessera::regalloc
