// One unit of flow enters each loop's header and spreads through the loop once. The share that leaves gives the trip
// count; the edges that leave then pass on all that entered. A last sweep multiplies the nested factors.
#include "analysis/frequencies.h"

#include <algorithm>

namespace tessera {
namespace {

// How likely an edge is beside an ordinary one.
constexpr float kLoopExitOdds = 1.0F / 31;
constexpr float kColdOdds = 1.0F / 16;

constexpr float kLeastProbability = 1e-6F;
constexpr float kMostTrips = 4096;
// Sums and products of frequencies stay far from the ends of a float's range.
constexpr float kLeastFrequency = 1e-12F;
constexpr float kMostFrequency = 1e12F;
// An edge is followed into no more loops than this, nor out of more unless it carries such a share of their flow. That
// keeps the work linear, and so deep a nest has long reached the limits above.
constexpr unsigned kMostLoopsCrossed = 32;
constexpr float kLeastShareFollowed = 1.0F / 32;

class Estimator {
 public:
  Estimator(Graph& graph, Flow& flow, const Table<BlockId, u32>& loop_end)
      : graph_(graph),
        flow_(flow),
        loop_end_(loop_end),
        states_(graph.arena, graph.blocks.size()),
        exits_(graph.arena) {}

  void run() {
    for (u32 position = flow_.order.size(); position-- > 0;) weigh_edges(flow_.order[position]);
    states_[flow_.order[0]].inflow = 1;
    for (const BlockId block : flow_.order) {
      spread(block);
      const u32 end = flow_[block].position + 1;
      for (BlockId loop = flow_[block].loop; loop && loop_end_[loop] == end; loop = flow_[loop].outer_loop) close(loop);
    }
    for (const BlockId block : flow_.order) {
      BlockFlow& facts = flow_.blocks[block];
      const BlockId around = facts.loop == block ? facts.outer_loop : facts.loop;
      const float frequency = states_[block].inflow * (around ? flow_[around].frequency : 1);
      facts.frequency = std::clamp(frequency, kLeastFrequency, kMostFrequency);
    }
  }

 private:
  struct State {
    float odds = 1;    // of going here, from what lies ahead
    float inflow = 0;  // for each run of the header around it
    u32 first_exit = 0;
  };
  struct Exit {
    BlockId to;
    float flow;
    unsigned loops_left;
  };

  bool holds(BlockId header, BlockId block) const {
    return flow_[block].position >= flow_[header].position && flow_[block].position < loop_end_[header];
  }

  float odds_of(BlockId from, const Edge& edge) const {
    const BlockId loop = flow_[from].loop;
    return states_[edge.to].odds * (loop && !holds(loop, edge.to) ? kLoopExitOdds : 1);
  }

  // Successors have their odds already, but for headers, which keep the ordinary ones until then.
  void weigh_edges(BlockId id) {
    Block& block = graph_[id];
    float odds = block.edges.empty() ? 1 : 0;
    float total = 0;
    for (const Edge& edge : block.edges) {
      odds = std::max(odds, states_[edge.to].odds);
      total += edge.weight;
    }
    if (block.ends_unreachable) odds = kLeastProbability;
    states_[id].odds = block.is_cold ? std::min(odds, kColdOdds) : odds;

    if (block.weights_guessed || !(total > 0)) {
      const bool uniform = !(total > 0);
      total = 0;
      for (Edge& edge : block.edges) {
        edge.weight = (uniform ? 1 : edge.weight) * odds_of(id, edge);
        total += edge.weight;
      }
    }
    for (Edge& edge : block.edges) edge.weight = std::max(kLeastProbability, edge.weight / total);
  }

  // Passes on flow from a block of `loop`, which may be none.
  void deliver(BlockId loop, BlockId to, float flow, unsigned loops_left = 0) {
    if (to == loop) return;
    if (loop && !holds(loop, to)) {
      exits_.push_back({to, flow, loops_left + 1});
      return;
    }
    // What enters a loop at its side counts as entering at its header.
    BlockId entered = flow_[to].loop;
    for (unsigned count = 0; entered != loop && count < kMostLoopsCrossed; ++count) {
      to = entered;
      entered = flow_[entered].outer_loop;
    }
    states_[to].inflow += flow;
  }

  void spread(BlockId block) {
    const BlockId loop = flow_[block].loop;
    states_[block].first_exit = exits_.size();
    const float flow = loop == block ? 1 : std::max(states_[block].inflow, kLeastFrequency);
    for (const Edge& edge : graph_[block].edges) deliver(loop, edge.to, flow * edge.weight);
  }

  void close(BlockId header) {
    State& state = states_[header];
    const std::span<const Exit> exits = exits_.slice(state.first_exit, exits_.size() - state.first_exit);
    float leaving = 0;
    for (const Exit& exit : exits) leaving += exit.flow;
    // Those that leave the outer loop too come back to the list, never ahead of the one being read.
    exits_.resize(state.first_exit);
    for (const Exit exit : exits) {
      if (exit.loops_left > kMostLoopsCrossed && exit.flow < kLeastShareFollowed * leaving) continue;
      const float flow = std::max(kLeastFrequency, state.inflow * (exit.flow / leaving));
      deliver(flow_[header].outer_loop, exit.to, flow, exit.loops_left);
    }
    state.inflow /= std::max(leaving, 1 / kMostTrips);
  }

  Graph& graph_;
  Flow& flow_;
  const Table<BlockId, u32>& loop_end_;
  Table<BlockId, State> states_;
  Vec<Exit> exits_;  // of the loops that are still open
};

}  // namespace

void estimate_frequencies(Graph& graph, Flow& flow, const Table<BlockId, u32>& loop_end) {
  Estimator(graph, flow, loop_end).run();
}

}  // namespace tessera
