#include "analysis/inner_loops.h"

#include <algorithm>

namespace tessera {
namespace {

constexpr size_t kMostLoopBlocks = 48;
constexpr u32 kMostLoopNodes = 2000;

Edge* edge_between(Graph& graph, BlockId from, BlockId to) {
  return &*std::ranges::find(graph[from].edges, to, &Edge::to);
}

}  // namespace

BlockId sole_entrance(const Graph& graph, const DepthFirstSearch& search, const Dominators& dominators,
                      BlockId header) {
  const std::span<const BlockId> predecessors = search[header].predecessors;
  if (predecessors.size() < 2) return {};
  BlockId entrance;
  for (const BlockId from : predecessors) {
    if (dominators.dominates(header, from)) continue;
    if (entrance) return {};
    entrance = from;
  }
  const auto is_plain = [&](BlockId from) { return graph[graph.terminator(from)].op <= Op::Switch; };
  return std::ranges::all_of(predecessors, is_plain) ? entrance : BlockId();
}

InnerLoops::InnerLoops(Graph& graph, const DepthFirstSearch& search, const Dominators& dominators)
    : graph_(graph), search_(search), dominators_(dominators), loops_(graph.arena), headers_(graph.arena) {
  for (const BlockId header : search.reverse_postorder) {
    const std::span<const BlockId> predecessors = search[header].predecessors;
    if (predecessors.size() != 2 || graph[header].phis.empty()) continue;
    const BlockId entrance = sole_entrance(graph, search, dominators, header);
    if (!entrance) continue;
    InnerLoop loop{header, predecessors[predecessors[0] == entrance ? 1 : 0]};
    headers_.resize(graph.blocks.size());
    if (!gather(loop)) continue;
    loop.entry = edge_between(graph, entrance, header);
    loop.back = edge_between(graph, loop.latch, header);
    describe(loop);
    loops_.push_back(loop);
  }
}

// Walks back from the latch. Any cycle that avoids the header has an edge to an ancestor in the search.
bool InnerLoops::gather(InnerLoop& loop) {
  std::array<BlockId, kMostLoopBlocks> found{loop.header};
  size_t count = 1;
  u32 nodes = graph_[loop.header].count;
  const auto reach = [&](BlockId block) {
    if (std::find(found.begin(), found.begin() + count, block) != found.begin() + count) return true;
    if (count == found.size()) return false;
    found[count++] = block;
    nodes += graph_[block].count;
    return true;
  };
  reach(loop.latch);
  for (size_t i = 1; i < count; ++i)
    for (const BlockId from : search_[found[i]].predecessors)
      if (search_.descends_from(from, found[i]) || !reach(from)) return false;
  if (nodes > kMostLoopNodes) return false;
  const std::span<BlockId> blocks = graph_.arena.copy(std::span<const BlockId>(found.data(), count));
  std::ranges::sort(blocks, {}, [&](BlockId block) { return search_[block].number; });
  for (const BlockId block : blocks) headers_[block] = loop.header;
  loop.blocks = blocks;
  return true;
}

void InnerLoops::describe(InnerLoop& loop) const {
  for (const BlockId block : loop.blocks) {
    for (const Edge& edge : graph_[block].edges)
      loop.is_plain &= block == loop.latch || headers_[edge.to] == loop.header;
    for (const NodeId id : graph_.body(block).first(graph_[block].count - 1)) {
      const Node& node = graph_[id];
      loop.has_calls |= node.op == Op::Call;
      const bool is_access = node.op == Op::Load || node.op == Op::Store;
      loop.is_plain &= is_access ? node.access().is_simple() : !node.has(kHasEffect);
    }
  }
}

}  // namespace tessera
