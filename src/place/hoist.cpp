// An optimiser has hoisted what the input had. This is for what lowering made of it: splats, masks, parts of addresses.
#include "place/hoist.h"

#include <algorithm>

#include "machine/target.h"

namespace tessera {
namespace {

constexpr unsigned kMostFoldedDepth = 3, kMostLoopsLeft = 4;

class Hoister {
 public:
  Hoister(Graph& graph, const FunctionInfo& info, const Flow& flow, const Table<NodeId, u32>& uses)
      : graph_(graph), info_(info), flow_(flow), uses_(uses), crowding_(graph.arena, graph.blocks.size()) {}

  void run() {
    Vec<NodeId> candidates(graph_.arena);
    for (NodeId id(0); id.index < graph_.nodes.size(); ++id.index) {
      const Node& node = graph_[id];
      if (!node.block || !flow_[node.block].loop) continue;
      if (node.op == Op::Call) note_call(flow_[node.block].loop);
      if (uses_[id] != 0 && may_move(node) && !is_likely_folded(node)) candidates.push_back(id);
    }
    for (const NodeId id : candidates)
      for (unsigned left = 0; left < kMostLoopsLeft && leave_loop(id); ++left) continue;
  }

 private:
  static constexpr u8 kFull = 255;

  void note_call(BlockId loop) {
    for (; loop && crowding_[loop] != kFull; loop = flow_[loop].outer_loop) crowding_[loop] = kFull;
  }

  // A condition is computed again wherever it is used, and a division may trap.
  static bool may_move(const Node& node) {
    return !node.has(kIsPinned) && node.type != kI1 && !node.type.is_void() &&
           (node.op < Op::UDiv || node.op > Op::SRem);
  }
  bool is_likely_folded(const Node& node) const {
    if (node.type.is_vector()) return node.op == Op::Bitcast;
    if (node.op >= Op::Trunc && node.op <= Op::AnyExt) return true;
    return (node.op == Op::Add || node.op == Op::Shl) && graph_[node.arg[1]].op == Op::Const;
  }

  // A block that dominates one in the loop is in it too, unless it comes before the header.
  bool is_outside(NodeId id, BlockId loop) const {
    const BlockId block = graph_[id].block;
    return !block || flow_[block].position < flow_[loop].position;
  }

  // What is likely to be folded moves only with its user.
  bool has_invariant_operands(NodeId id, BlockId loop, unsigned depth) const {
    return std::ranges::all_of(graph_.args(id), [&](NodeId operand) {
      const Node& node = graph_[operand];
      return is_outside(operand, loop) || (depth < kMostFoldedDepth && may_move(node) && is_likely_folded(node) &&
                                           has_invariant_operands(operand, loop, depth + 1));
    });
  }

  bool leave_loop(NodeId id) {
    const Node& node = graph_[id];
    const BlockId loop = flow_[node.block].loop;
    if (!loop || crowding_[loop] == kFull || !has_invariant_operands(id, loop, 0)) return false;
    const BlockId before = flow_[loop].dominator;
    if (graph_[before].edges.size() != 1 || 2 * flow_[before].frequency > flow_[node.block].frequency) return false;
    // One that ends the life of an operand takes no further register.
    const auto is_freed = [&](NodeId operand) { return uses_[operand] == 1 && graph_[operand].block; };
    if (std::ranges::none_of(graph_.args(node), is_freed)) {
      const RegClassId reg_class = info_.target.class_of(node.type, info_.features);
      if (reg_class == RegClassId::None || 4 * size_t{crowding_[loop]} + 4 > info_.target[reg_class].registers.size())
        return false;
      ++crowding_[loop];
    }
    move(id, loop, before);
    return true;
  }

  void move(NodeId id, BlockId loop, BlockId to) {
    if (is_outside(id, loop)) return;
    --graph_[graph_[id].block].count;
    ++graph_[to].count;
    graph_[id].block = to;
    for (const NodeId operand : graph_.args(id)) move(operand, loop, to);
  }

  Graph& graph_;
  const FunctionInfo& info_;
  const Flow& flow_;
  const Table<NodeId, u32>& uses_;
  Table<BlockId, u8> crowding_;  // by header: how many values have been hoisted
};

}  // namespace

void hoist_from_loops(Graph& graph, const FunctionInfo& info, const Flow& flow, const Table<NodeId, u32>& uses) {
  Hoister(graph, info, flow, uses).run();
}

void step_last(Graph& graph, BlockId latch, const Edge& back, const Table<NodeId, u32>& uses) {
  constexpr size_t kMostSteps = 16, kFurthest = 256;
  const std::span<NodeId> whole = graph.schedule.slice(graph[latch].first, graph[latch].count - 1);
  const std::span<NodeId> body = whole.last(std::min(whole.size(), kFurthest));
  const Node& branch = graph[graph.terminator(latch)];
  const auto reads = [&](NodeId user, NodeId id) { return std::ranges::count(graph.args(user), id) != 0; };
  const auto sink = [&](NodeId id) {
    const auto from = std::ranges::find(body, id);
    if (from != body.end())
      std::rotate(from, from + 1, std::find_if(from + 1, body.end(), [&](NodeId user) { return reads(user, id); }));
  };
  // What is loaded for the next turn waits until this turn is done with the last one, unless memory may change.
  const auto has_effect = [&](NodeId id) { return graph[id].has(kHasEffect); };
  for (const NodeId id : back.args.first(std::min(back.args.size(), kMostSteps))) {
    const auto from = graph[id].op == Op::Load && !has_effect(id) ? std::ranges::find(body, id) : body.end();
    if (from != body.end())
      std::rotate(from, from + 1,
                  std::find_if(from + 1, body.end(), [&](NodeId user) { return has_effect(user) || reads(user, id); }));
  }
  // A load must not pass a store on its way into the comparison.
  const auto is_load = [&](NodeId id) { return graph[id].op == Op::Load; };
  const NodeId test = branch.op == Op::Branch && uses[branch.arg[0]] == 1 &&
                              is_integer_compare(graph[branch.arg[0]].op) &&
                              std::ranges::none_of(graph.args(branch.arg[0]), is_load)
                          ? branch.arg[0]
                          : NodeId();
  for (const bool is_tested : {false, true}) {
    if (is_tested && test) sink(test);
    for (size_t i = 0; i < back.args.size() && i < kMostSteps; ++i) {
      const Node& step = graph[back.args[i]];
      if ((step.op == Op::Add || step.op == Op::Sub) && step.arg[0] == graph[back.to].phis[i] &&
          graph[step.arg[1]].block != latch && is_tested == (test && reads(test, back.args[i])))
        sink(back.args[i]);
    }
  }
}

}  // namespace tessera
