// Lengauer and Tarjan's algorithm with path compression. Vertices are numbered from 1 in depth-first preorder, so that
// 0 can mean none.
#include "ir/dominators.h"

namespace tessera {
namespace {

struct Vertex {
  BlockId block;
  u32 parent = 0;  // in the depth-first tree
  u32 next_edge = 0;
  u32 semi = 0;
  u32 dominator = 0;
  u32 ancestor = 0;  // in the forest of vertices already linked
  u32 best = 0;      // the vertex of least `semi` on the path up to `ancestor`
  u32 bucket = 0;    // the first vertex whose semidominator this is
  u32 next_in_bucket = 0;
  u32 first_arc = 0;
};

// One entry in a vertex's list of predecessors.
struct Arc {
  u32 from = 0;
  u32 next = 0;
};

class Solver {
 public:
  explicit Solver(const Graph& graph) : vertices(graph.arena), arcs_(graph.arena, 1), path_(graph.arena) {
    search(graph);
    for (u32 v = vertices.size() - 1; v > 1; --v) link(v);
    for (u32 v = 2; v < vertices.size(); ++v)
      if (Vertex& vertex = vertices[v]; vertex.dominator != vertex.semi)
        vertex.dominator = vertices[vertex.dominator].dominator;
  }

  Vec<Vertex> vertices;

 private:
  void search(const Graph& graph) {
    const std::span<u32> numbers = graph.arena.array<u32>(graph.blocks.size());
    vertices.reserve(graph.blocks.size() + 1);
    arcs_.reserve(size_t{2} * graph.blocks.size());
    vertices.push_back({});
    vertices.push_back({.block = BlockId(0), .semi = 1, .best = 1});
    numbers[0] = 1;
    for (u32 v = 1; v != 0;) {
      Vertex& vertex = vertices[v];
      const std::span<const Edge> edges = graph[vertex.block].edges;
      if (vertex.next_edge == edges.size()) {
        v = vertex.parent;
        continue;
      }
      const BlockId to = edges[vertex.next_edge++].to;
      u32& number = numbers[to.index];
      if (number == 0) {
        number = vertices.size();
        vertices.push_back({.block = to, .parent = v, .semi = v, .best = number});
        v = number;
      } else {
        arcs_.push_back({v, vertices[number].first_arc});
        vertices[number].first_arc = arcs_.size() - 1;
      }
    }
  }

  // `v` is already linked.
  u32 least_on_path(u32 v) {
    for (u32 u = v; vertices[vertices[u].ancestor].ancestor != 0; u = vertices[u].ancestor) path_.push_back(u);
    while (!path_.empty()) {
      Vertex& vertex = vertices[path_.pop_back()];
      const Vertex& above = vertices[vertex.ancestor];
      if (vertices[above.best].semi < vertices[vertex.best].semi) vertex.best = above.best;
      vertex.ancestor = above.ancestor;
    }
    return vertices[v].best;
  }

  void link(u32 v) {
    Vertex& vertex = vertices[v];
    for (u32 arc = vertex.first_arc; arc != 0; arc = arcs_[arc].next) {
      const u32 from = arcs_[arc].from;
      const u32 candidate = from <= v ? from : vertices[least_on_path(from)].semi;
      if (candidate < vertex.semi) vertex.semi = candidate;
    }
    vertex.next_in_bucket = vertices[vertex.semi].bucket;
    vertices[vertex.semi].bucket = v;
    vertex.ancestor = vertex.parent;
    Vertex& parent = vertices[vertex.parent];
    for (u32 w = parent.bucket; w != 0; w = vertices[w].next_in_bucket) {
      const u32 least = least_on_path(w);
      vertices[w].dominator = vertices[least].semi < vertices[w].semi ? least : vertex.parent;
    }
    parent.bucket = 0;
  }

  Vec<Arc> arcs_;  // the edges that are not in the depth-first tree
  Vec<u32> path_;
};

}  // namespace

Dominators::Dominators(const Graph& graph) : places_(graph.arena.array<Place>(graph.blocks.size())) {
  const Vec<Vertex> vertices = Solver(graph).vertices;
  for (u32 v = vertices.size() - 1; v > 1; --v) {
    Place& place = places_[vertices[v].block.index];
    place.parent = vertices[vertices[v].dominator].block;
    Place& parent = places_[place.parent.index];
    place.first = parent.size + 1;  // relative to the parent's, until the next loop
    parent.size += ++place.size;
  }
  places_[0].first = 0;
  ++places_[0].size;
  for (u32 v = 2; v < vertices.size(); ++v) {
    Place& place = places_[vertices[v].block.index];
    place.first += places_[place.parent.index].first;
  }
}

}  // namespace tessera
