// A branch whose two ways meet again at once, after a few cheap nodes, becomes selects.
#include "optimise/costs.h"
#include "optimise/shape.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

constexpr u32 kMostCost = 3;  // of the selects, and of the nodes that now always run
constexpr float kSkewOfPredictable = 20;

// Pure, and about one integer instruction.
bool is_quick(const Node& node) {
  const Op op = node.op;
  return op == Op::Offset || op == Op::Index || op == Op::PointerCast || op == Op::Select || is_integer_compare(op) ||
         (op >= Op::Add && op <= Op::Mul) || (op >= Op::And && op <= Op::AShr) || (op >= Op::Trunc && op <= Op::SExt);
}

class SelectMaker {
 public:
  explicit SelectMaker(Function& function) : function_(function), shape_(function) {}

  bool run() {
    bool has_changed = false;
    for (const BlockId id : shape_.order) has_changed |= function_.ending(id) == Op::Branch && flatten(id);
    return has_changed;
  }

 private:
  struct Way {
    BlockId through;  // none if it leads straight to the meeting
    const Edge* arrival;
    u32 cost = 0;
  };

  static bool is_word(Type type, Type word) {
    return !type.is_vector() && (type.is_pointer() || (type.is_integer() && type.bits() <= word.bits()));
  }

  Way way_along(const Edge& edge) const {
    const BlockId id = edge.to;
    if (shape_.arrivals(id).size() != 1 || function_.ending(id) != Op::Jump || !edge.args.empty() ||
        function_.has_address(id))
      return {{}, &edge};
    Way way{id, function_[id].edges.data()};
    for (const NodeId each : function_.body(id)) {
      const Node& node = function_[each];
      if (node.op == Op::Note || node.op == Op::Jump) continue;
      if (!is_quick(node) || !is_word(node.type, function_.word)) return {{}, &edge};
      way.cost += node.op == Op::Offset ? 1 : cost_of(function_, node);
    }
    return way;
  }

  bool flatten(BlockId id) {
    const std::span<const Edge> edges = function_[id].edges;
    if (std::max(edges[0].weight, edges[1].weight) > kSkewOfPredictable * std::min(edges[0].weight, edges[1].weight))
      return false;
    Way ways[] = {way_along(edges[0]), way_along(edges[1])};
    if (ways[0].arrival->to != ways[1].arrival->to || ways[0].arrival->to == id) return false;
    const Nodes if_true = ways[0].arrival->args, if_false = ways[1].arrival->args;
    u32 cost = ways[0].cost + ways[1].cost;
    for (size_t i = 0; i < if_true.size(); ++i)
      if (if_true[i] != if_false[i]) cost += is_word(function_.type_of(if_true[i]), function_.word) ? 1 : kMostCost + 1;
    if (cost > kMostCost) return false;

    // A debug record holds on only one of the ways, so it goes.
    for (const Way& way : ways)
      if (way.through)
        for (const NodeId node : Nodes(function_.body(way.through)))
          if (!function_[node].has(kIsPinned)) function_.insert_at_end(id, node);
    const NodeId end = function_.terminator(id);
    Edge joined = function_.copy_of(*ways[0].arrival);
    for (size_t i = 0; i < if_true.size(); ++i) {
      if (if_true[i] == if_false[i]) continue;
      joined.args[i] = function_.make(Op::Select, function_.type_of(if_true[i]),
                                      {function_[end].arg[0], if_true[i], if_false[i]}, 0, end);
      function_.insert_at_end(id, joined.args[i]);
    }
    function_.turn_into_jump(id, joined);
    return true;
  }

  Function& function_;
  const Shape shape_;
};

}  // namespace

bool make_selects(Function& function) { return SelectMaker(function).run(); }

}  // namespace tessera::optimise
