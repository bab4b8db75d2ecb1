// Semidominators with path compression, then nearest common ancestors. Everything is indexed by preorder number.
#include "analysis/dominators.h"

#include <algorithm>

namespace tessera {
namespace {

// The successor to visit at `step`. Later blocks go first, so that reverse postorder resembles the input's order.
BlockId successor(std::span<const Edge> edges, u32 step) {
  if (edges.size() == 2 && edges[0].to > edges[1].to) return edges[step].to;
  return edges[edges.size() - 1 - step].to;
}

class Semidominators {
 public:
  Semidominators(Arena& arena, const Vec<u32>& parents) : vertices_(arena, parents.size()), path_(arena) {
    for (u32 number = 0; number < parents.size(); ++number) vertices_[number] = {parents[number], number};
  }

  // The least semidominator on the path up from `vertex` through the vertices numbered above `limit`.
  u32 least_on_path(u32 vertex, u32 limit) {
    if (vertex <= limit) return vertex;
    for (; vertices_[vertex].ancestor > limit; vertex = vertices_[vertex].ancestor) path_.push_back(vertex);
    Vertex above = vertices_[vertex];
    while (!path_.empty()) {
      Vertex& below = vertices_[path_.pop_back()];
      above.least = std::min(above.least, below.least);
      below = above;
    }
    return above.least;
  }

  void set(u32 vertex, u32 semidominator) { vertices_[vertex].least = semidominator; }

 private:
  struct Vertex {
    u32 ancestor = 0;
    u32 least = 0;
  };
  Vec<Vertex> vertices_;
  Vec<u32> path_;
};

}  // namespace

Dominators::Dominators(const Graph& graph)
    : preorder(graph.arena), reverse_postorder(graph.arena), entries_(graph.arena, graph.blocks.size()) {
  const Vec<u32> parents = search(graph);
  list_predecessors(graph);
  find_dominators(graph.arena, parents);
}

// Gives each number's parent in the search.
Vec<u32> Dominators::search(const Graph& graph) {
  struct Frame {
    BlockId block;
    u32 step;
  };
  Vec<Frame> stack(graph.arena);
  Vec<u32> parents(graph.arena);
  const u32 count = graph.blocks.size();
  stack.reserve(count);
  parents.reserve(count);
  preorder.reserve(count);
  reverse_postorder.reserve(count);
  const auto visit = [&](BlockId block, u32 parent) {
    entries_[block].number = preorder.size();
    preorder.push_back(block);
    parents.push_back(parent);
    stack.push_back({block, 0});
  };

  visit(BlockId(0), 0);
  while (!stack.empty()) {
    Frame& top = stack.back();
    const std::span<const Edge> edges = graph[top.block].edges;
    if (top.step < edges.size()) {
      const BlockId next = successor(edges, top.step++);
      if (!is_reachable(next)) visit(next, entries_[top.block].number);
      continue;
    }
    entries_[top.block].last_descendant = preorder.size() - 1;
    reverse_postorder.push_back(stack.pop_back().block);
  }
  std::reverse(reverse_postorder.begin(), reverse_postorder.end());
  return parents;
}

void Dominators::list_predecessors(const Graph& graph) {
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

void Dominators::find_dominators(Arena& arena, const Vec<u32>& parents) {
  const u32 count = preorder.size();
  Semidominators forest(arena, parents);
  Vec<u32> dominators(arena, count);
  for (u32 number = count - 1; number > 0; --number) {
    u32 least = parents[number];
    for (const BlockId predecessor : entries_[preorder[number]].predecessors)
      least = std::min(least, forest.least_on_path(entries_[predecessor].number, number));
    forest.set(number, least);
    dominators[number] = least;
  }
  for (u32 number = 1; number < count; ++number) {
    const u32 semidominator = dominators[number];
    u32 dominator = parents[number];
    while (dominator > semidominator) dominator = dominators[dominator];
    dominators[number] = dominator;
    entries_[preorder[number]].dominator = preorder[dominator];
  }
}

}  // namespace tessera
