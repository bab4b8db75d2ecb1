#include "place/order.h"

#include <algorithm>

namespace tessera {
namespace {

constexpr size_t kLeastStretch = 24;
constexpr u8 kDeepestWait = 16;

// `depths` is zero but for the nodes that wait for their user. For those it says how long a chain waits in turn.
class Reorderer {
 public:
  Reorderer(const Graph& graph, const Table<NodeId, u32>& uses, Table<NodeId, u8>& depths)
      : graph_(graph), uses_(uses), depths_(depths) {}

  void run(std::span<NodeId> stretch) {
    const Nodes before = graph_.arena.copy<NodeId>(stretch);
    next_ = stretch.data();
    for (const NodeId id : before)
      if (!make_wait(id)) emit(id);
    for (const NodeId id : before)
      if (depths_[id] != 0) emit(id);
  }

 private:
  // To wait keeps its operands alive instead. That is no loss if they wait too, or are needed for longer anyway.
  bool make_wait(NodeId id) {
    if (uses_[id] != 1) return false;
    u8 depth = 0;
    for (const NodeId operand : graph_.args(id)) {
      if (depths_[operand] == 0 && uses_[operand] == 1 && !graph_[operand].has(kIsFloating)) return false;
      depth = std::max(depth, depths_[operand]);
    }
    if (depth == kDeepestWait) return false;
    depths_[id] = depth + 1;
    return true;
  }

  // The deeper operand goes first.
  void emit(NodeId id) {
    depths_[id] = 0;
    const Nodes operands = graph_.args(id);
    if (operands.size() == 2 && depths_[operands[1]] > depths_[operands[0]]) emit(operands[1]);
    for (const NodeId operand : operands)
      if (depths_[operand] != 0) emit(operand);
    *next_++ = id;
  }

  const Graph& graph_;
  const Table<NodeId, u32>& uses_;
  Table<NodeId, u8>& depths_;
  NodeId* next_ = nullptr;
};

}  // namespace

void shorten_lives(Graph& graph, BlockId block, const Table<NodeId, u32>& uses, Table<NodeId, u8>& scratch) {
  if (graph[block].count < kLeastStretch) return;
  const std::span<NodeId> body = graph.schedule.slice(graph[block].first, graph[block].count);
  // What has a partner for its other result stays near that.
  const auto stays = [&](NodeId id) {
    const Node& node = graph[id];
    return node.has(kHasEffect) || (node.has(kIsPinned) && node.op != Op::Load) ||
           (node.op >= Op::SAddOverflow && node.op <= Op::UMulOverflow) || node.op == Op::UMulHigh ||
           node.op == Op::SMulHigh || node.op == Op::Instruction;
  };
  for (auto first = body.begin(); first != body.end(); ++first) {
    const auto end = std::find_if(first, body.end(), stays);
    if (static_cast<size_t>(end - first) >= kLeastStretch) {
      scratch.resize(graph.nodes.size());
      Reorderer(graph, uses, scratch).run({first, end});
    }
    first = end;
  }
}

}  // namespace tessera
