// Splits a range that gets no register as a whole. The register that saves most takes the nodes of its cut through
// the range's graph, and the others then compete for the rest. That splits around calls, loops and cold code alike.
#pragma once

#include "regalloc/forecast.h"
#include "regalloc/range_graph.h"

namespace tessera::regalloc {

class Splitter {
 public:
  // The ranges that still need a register are added to `pending`.
  Splitter(Allocation& state, Vec<RangeId>& pending);

  void split(RangeId id);
  // Leaves the range in memory, but for the operands that need a register.
  void spill(RangeId id);

 private:
  using Node = RangeGraph::Node;
  using Pull = RangeGraph::Pull;

  void retire(RangeId id);
  float sparse_weight();
  void carve();
  Cost total_pull() const;
  Reg choose_register();
  Cost saving(size_t number, Cost to_beat);
  void take(Reg reg);
  void make_range(std::span<const u32> nodes, Reg reg);

  void cover_remaining_uses();
  void cover_run(u32 first, u32 last);
  void cover_use(const Use& use, VReg value);

  Allocation& state_;
  Vec<RangeId>& pending_;
  i64 work_;  // what the function may still spend on graphs

  float mean_cost_ = 0;  // of a position

  Range range_;
  bool is_sparse_ = false;
  std::span<const Choice> choices_;
  RangeGraph graph_;
  Forecast forecast_;
  Vec<float> prospects_;  // for each register
  Vec<u32> best_nodes_;
  Vec<bool> is_best_;  // for each node
  Vec<u32> group_;
};

}  // namespace tessera::regalloc
