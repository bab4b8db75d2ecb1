// Rotation and unrolling. Both put copies of a loop's header on the way into it.
#include "optimise/duplicate.h"
#include "optimise/loops.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

constexpr u32 kMostRotatedCost = 12, kMostRotatedCostForSize = 2;
constexpr u32 kMostUnrolledCost = 100;
constexpr u32 kMostTurns = 16;

struct Nest {
  explicit Nest(Function& function, const Shape& known)
      : shape(known), dominators(dominators_of(function)), loops(function, shape, dominators) {}

  const Shape& shape;
  const Dominators dominators;
  const Loops loops;
};

// Puts a number of copies of each header before its loop.
class Peeler {
 public:
  Peeler(Function& function, const Nest& nest)
      : function_(function), nest_(nest), plans_(function.arena), headers_(function.arena) {}

  bool may_peel(const Loops::Loop& loop) const {
    return std::ranges::all_of(nest_.shape.arrivals(loop.header), [&](const Arrival& arrival) {
      return nest_.loops.closes(loop, arrival) || function_.ending(arrival.from) != Op::IndirectJump;
    });
  }

  void add(const Loops::Loop& loop, u32 copies) {
    plans_.push_back({&loop, copies});
    headers_.push_back(loop.header);
  }

  // Later headers go first, so that a copy of an earlier one has the edges that they have redirected.
  bool run() {
    if (plans_.empty()) return false;
    isolate(function_, nest_.shape, headers_);
    for (const auto& [loop, copies] : plans_) {
      BlockId first = loop->header;
      for (u32 i = 0; i < copies; ++i) {
        const BlockId copy = duplicate(function_, loop->header);
        for (Edge& edge : function_[copy].edges) edge.to = edge.to == loop->header ? first : edge.to;
        first = copy;
      }
      for (const Arrival& arrival : nest_.shape.arrivals(loop->header))
        if (!nest_.loops.closes(*loop, arrival)) arrival.edge->to = first;
    }
    return true;
  }

 private:
  struct Plan {
    const Loops::Loop* loop;
    u32 copies;
  };

  Function& function_;
  const Nest& nest_;
  Vec<Plan> plans_;
  Vec<BlockId> headers_;
};

bool tests_for_exit(const Function& function, const Loops& loops, const Loops::Loop& loop, BlockId id) {
  const auto leaves = [&](const Edge& edge) { return !loops.contains(loop, edge.to); };
  return function.ending(id) == Op::Branch && std::ranges::any_of(function[id].edges, leaves);
}

// A loop that tests at its top, and nowhere at its end.
bool should_rotate(const Function& function, const Nest& nest, const Loops::Loop& loop) {
  const auto ends_in_test = [&](const Arrival& arrival) {
    return nest.loops.closes(loop, arrival) && tests_for_exit(function, nest.loops, loop, arrival.from);
  };
  if (!tests_for_exit(function, nest.loops, loop, loop.header) ||
      std::ranges::any_of(nest.shape.arrivals(loop.header), ends_in_test))
    return false;
  // The block that becomes the header must be no other loop's.
  for (const Edge& edge : function[loop.header].edges)
    if (nest.loops.contains(loop, edge.to) && nest.shape.arrivals(edge.to).size() != 1) return false;
  return cost_of_copy(function, loop.header).value_or(~0U) <=
         (function.policy.opt_size ? kMostRotatedCostForSize : kMostRotatedCost);
}

// How often a loop of one block runs, if that is known and all its turns together are small.
std::optional<u32> count_turns(Function& function, const Nest& nest, const Loops::Loop& loop) {
  const BlockId id = loop.header;
  const std::span<const Arrival> arrivals = nest.shape.arrivals(id);
  if (arrivals.size() != 2 || arrivals[1].from != id || function.ending(id) != Op::Branch) return {};
  const u32 cost = cost_of_copy(function, id).value_or(~0U);
  const bool repeats_if = function[id].edges[0].to == id;
  Nodes args = arrivals[0].edge->args;
  for (u32 turns = 1; turns <= kMostTurns && cost <= kMostUnrolledCost / turns; ++turns) {
    const std::optional<i64> condition = evaluate(function, id, args, function[function.terminator(id)].arg[0]);
    if (!condition) return {};
    if ((*condition != 0) != repeats_if) return turns;
    const std::span<NodeId> next = function.arena.copy<NodeId>(arrivals[1].edge->args);
    for (NodeId& arg : next) {
      const std::optional<i64> value = evaluate(function, id, args, arg);
      arg = value ? function.constant(function.type_of(arg), *value) : NodeId();
    }
    args = next;
  }
  return {};
}

template <class CountCopies>
bool peel_loops(Function& function, CountCopies count_copies) {
  const Shape shape(function);
  if (!may_have_loops(function, shape)) return false;
  const Nest nest(function, shape);
  Peeler peeler(function, nest);
  for (const Loops::Loop& loop : nest.loops.all())
    if (const u32 copies = count_copies(nest, loop); copies != 0 && peeler.may_peel(loop)) peeler.add(loop, copies);
  return peeler.run();
}

}  // namespace

bool rotate_loops(Function& function) {
  return peel_loops(
      function, [&](const Nest& nest, const Loops::Loop& loop) { return should_rotate(function, nest, loop) ? 1 : 0; });
}

// The loop itself is then never reached, as simplifying will find.
bool unroll_loops(Function& function) {
  if (function.policy.opt_size) return false;
  return peel_loops(function, [&](const Nest& nest, const Loops::Loop& loop) {
    return count_turns(function, nest, loop).value_or(0);
  });
}

}  // namespace tessera::optimise
