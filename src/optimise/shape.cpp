#include "optimise/shape.h"

#include <optional>
#include <utility>

namespace tessera::optimise {

// What was last worked out, with all that it depends on: so no step need say that it has changed an edge.
struct KnownFlow {
  KnownFlow(Function& function, const Shape& found, size_t edges)
      : shape(found),
        block_count(function.graph.blocks.size()),
        lists(function.arena.uninitialised<std::span<Edge>>(shape.order.size())),
        targets(function.arena.uninitialised<BlockId>(edges)) {
    BlockId* target = targets;
    for (std::span<Edge>* list = lists; const BlockId id : shape.order)
      for (const Edge& edge : *new (list++) std::span<Edge>(function[id].edges)) new (target++) BlockId(edge.to);
  }

  bool holds_for(const Function& function) const {
    if (function.graph.blocks.size() != block_count) return false;
    const BlockId* target = targets;
    for (const std::span<Edge>* list = lists; const BlockId id : shape.order) {
      if (function[id].edges.data() != list->data() || function[id].edges.size() != list->size()) return false;
      for (const Edge& edge : *list++)
        if (edge.to != *target++) return false;
    }
    return true;
  }

  const Shape shape;
  const size_t block_count;
  std::span<Edge>* const lists;  // of the blocks in the shape's order
  BlockId* const targets;        // of all their edges
  std::optional<Dominators> dominators;
};

Shape::Shape(Function& function) : order(function.arena), arrivals_(function.arena) {
  if (function.known_flow != nullptr && function.known_flow->holds_for(function))
    *this = function.known_flow->shape;
  else
    find(function);
}

void Shape::find(Function& function) {
  arrivals_.resize(function.graph.blocks.size());
  struct Frame {
    BlockId block;
    u32 left;  // of its edges; the last go first, so that the first lead the order
  };
  const auto frame_of = [&](BlockId id) { return Frame{id, static_cast<u32>(function[id].edges.size())}; };
  Table<BlockId, u32> counts(function.arena, function.graph.blocks.size());
  Vec<Frame> stack(function.arena);
  stack.reserve(counts.size());
  order.reserve(counts.size());
  stack.push_back(frame_of(BlockId(0)));
  size_t total = 0;
  while (!stack.empty()) {
    Frame& top = stack.back();
    if (top.left == 0) {
      order.push_back(stack.pop_back().block);
      continue;
    }
    const BlockId next = function[top.block].edges[--top.left].to;
    ++total;
    if (counts[next]++ == 0) stack.push_back(frame_of(next));
  }
  std::reverse(order.begin(), order.end());

  Arrival* room = function.arena.uninitialised<Arrival>(total);
  for (const BlockId id : order) arrivals_[id] = {std::exchange(room, room + counts[id]), 0};
  for (const BlockId id : order) {
    for (Edge& edge : function[id].edges) {
      std::span<Arrival>& list = arrivals_[edge.to];
      list = {list.data(), list.size() + 1};
      list.back() = {id, &edge};
    }
  }
  function.known_flow = new (function.arena.uninitialised<KnownFlow>(1)) KnownFlow(function, *this, total);
}

Dominators dominators_of(Function& function) {
  const Shape up_to_date(function);
  std::optional<Dominators>& known = function.known_flow->dominators;
  return known ? *known : known.emplace(function.graph);
}

u32 edge_for_case(const Function& function, const Node& choice, i64 value) {
  for (const SwitchCase& each : function.graph.switches[choice.imm])
    if (function.constant_value(each.value) == value) return each.edge;
  return 0;
}

Vec<BlockId> dominator_order(const Function& function, const Shape& shape, const Dominators& dominators) {
  struct Links {
    BlockId first_child, next_sibling;
  };
  Table<BlockId, Links> links(function.arena, function.graph.blocks.size());
  for (u32 i = shape.order.size(); --i > 0;) {
    const BlockId id = shape.order[i];
    links[id].next_sibling = std::exchange(links[dominators.immediate(id)].first_child, id);
  }
  Vec<BlockId> order(function.arena), pending(function.arena, {BlockId(0)});
  order.reserve(shape.order.size());
  while (!pending.empty()) {
    const BlockId id = pending.pop_back();
    order.push_back(id);
    if (links[id].next_sibling) pending.push_back(links[id].next_sibling);
    if (links[id].first_child) pending.push_back(links[id].first_child);
  }
  return order;
}

}  // namespace tessera::optimise
