// Estimates what each register would save a range, so that only the promising ones need a cut.
//
// It follows, for several registers at once, the chance that a value which was in a register at its last use has found
// that register free ever since.
#pragma once

#include <array>

#include "regalloc/range_graph.h"

namespace tessera::regalloc {

class Forecast {
 public:
  static constexpr size_t kLanes = 16;
  using Lanes = std::array<float, kLanes>;
  using Four [[gnu::vector_size(4 * sizeof(float))]] = float;

  explicit Forecast(Arena& arena) : held_(arena) {}

  // There are at most kLanes `choices`, and the first has bit `first` of RangeGraph::Node::free.
  Lanes savings(const RangeGraph& graph, std::span<const Choice> choices, unsigned first);

 private:
  struct Chances {
    Four fours[kLanes / 4];
  };

  // Only the first `kFours` of the result count.
  template <size_t kFours>
  Chances settle(const RangeGraph& graph, unsigned first);
  template <size_t kFours>
  Chances sweep(const RangeGraph& graph, unsigned first);

  Vec<Chances> held_;  // only its room is used: for each node, the chance that the register holds the value
};

}  // namespace tessera::regalloc
