#include "analysis/search.h"

#include <algorithm>

namespace tessera {
namespace {

// The successor to visit at `step`. Later blocks go first, so that reverse postorder resembles the input's order.
BlockId successor(std::span<const Edge> edges, u32 step) {
  if (edges.size() == 2 && edges[0].to > edges[1].to) return edges[step].to;
  return edges[edges.size() - 1 - step].to;
}

}  // namespace

DepthFirstSearch::DepthFirstSearch(const Graph& graph)
    : preorder(graph.arena), reverse_postorder(graph.arena), entries_(graph.arena, graph.blocks.size()) {
  search(graph);
  list_predecessors(graph);
}

void DepthFirstSearch::search(const Graph& graph) {
  struct Frame {
    BlockId block;
    u32 step;
  };
  Vec<Frame> stack(graph.arena);
  const u32 count = graph.blocks.size();
  stack.reserve(count);
  preorder.reserve(count);
  reverse_postorder.reserve(count);
  const auto visit = [&](BlockId block) {
    entries_[block].number = preorder.size();
    preorder.push_back(block);
    stack.push_back({block, 0});
  };

  visit(BlockId(0));
  while (!stack.empty()) {
    Frame& top = stack.back();
    const std::span<const Edge> edges = graph[top.block].edges;
    if (top.step < edges.size()) {
      const BlockId next = successor(edges, top.step++);
      if (!is_reachable(next)) visit(next);
      continue;
    }
    entries_[top.block].last_descendant = preorder.size() - 1;
    reverse_postorder.push_back(stack.pop_back().block);
  }
  std::reverse(reverse_postorder.begin(), reverse_postorder.end());
}

void DepthFirstSearch::list_predecessors(const Graph& graph) {
  Table<BlockId, u32> counts(graph.arena, graph.blocks.size());
  size_t total = 0;
  for (const BlockId block : preorder) {
    total += graph[block].edges.size();
    for (const Edge& edge : graph[block].edges) ++counts[edge.to];
  }
  BlockId* next = graph.arena.uninitialised<BlockId>(total);
  for (const BlockId block : preorder) {
    entries_[block].predecessors = {next, 0};
    next += counts[block];
  }
  for (const BlockId block : reverse_postorder) {
    for (const Edge& edge : graph[block].edges) {
      std::span<BlockId>& list = entries_[edge.to].predecessors;
      list = {list.data(), list.size() + 1};
      list.back() = block;
    }
  }
}

}  // namespace tessera
