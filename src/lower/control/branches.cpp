// A branch on `a and b` or `a or b` becomes a branch on each, so that neither needs a register. Placement then moves
// the second condition's operations to its own block.
#include <algorithm>

#include "lower/control/control.h"

namespace tessera {
namespace {

constexpr unsigned kMaxChainDepth = 12;

// What a condition's form alone suggests: values are seldom equal, negative or NaN.
float guess_probability(const Lowering& lowering, NodeId condition) {
  constexpr float kUnlikely = 0.375F;
  constexpr float kSeldom = 0.125F;
  constexpr float kRare = 1.0F / 4096;
  const Node& node = lowering[condition];
  if (!is_compare(node.op)) return 0.5F;
  const auto right = lowering.constant_value(node.arg[1]);
  switch (node.op) {
    case Op::Eq:
    case Op::Ne: {
      const Node& left = lowering[node.arg[0]];
      const bool tests_bit = left.op == Op::And && lowering[left.arg[1]].op == Op::Const &&
                             std::has_single_bit(lowering[left.arg[1]].unsigned_imm());
      if (tests_bit) return 0.5F;
      // Zero is a common value, but not for several bits of another. Nor is a value often the greatest.
      const bool is_seldom =
          right == -1 || (right == 0 && left.op == Op::And && lowering[left.arg[1]].op == Op::Const &&
                          std::popcount(lowering[left.arg[1]].unsigned_imm()) > 3);
      const float equal = is_seldom ? kSeldom : kUnlikely;
      return node.op == Op::Eq ? equal : 1 - equal;
    }
    case Op::Slt: return right == 0 || right == 1 ? kUnlikely : 0.5F;
    case Op::Sgt: return right == 0 || right == -1 ? 1 - kUnlikely : 0.5F;
    case Op::FOeq:
    case Op::FUeq: return kUnlikely;
    case Op::FOne:
    case Op::FUne: return 1 - kUnlikely;
    case Op::FUno: return kRare;
    case Op::FOrd: return 1 - kRare;
    default: return 0.5F;
  }
}

// The whole is `result` if `first` is `decisive`, and otherwise it is `second`.
struct ShortCircuit {
  NodeId first;
  NodeId second;
  bool decisive;
  bool result;
};

std::optional<ShortCircuit> as_short_circuit(const Lowering& lowering, const Node& node) {
  if (node.op == Op::And || node.op == Op::Or)
    return ShortCircuit{node.arg[0], node.arg[1], node.op == Op::Or, node.op == Op::Or};
  if (node.op != Op::Select) return {};
  if (const auto value = lowering.constant_value(node.arg[1]))
    return ShortCircuit{node.arg[0], node.arg[2], true, *value != 0};
  if (const auto value = lowering.constant_value(node.arg[2]))
    return ShortCircuit{node.arg[0], node.arg[1], false, *value != 0};
  return {};
}

// On the way where a phi equals a constant, its register already holds that constant.
void pass_compared_value(const Lowering& lowering, const Node& compare, const Edge& if_equal) {
  if (lowering[compare.arg[0]].op != Op::Phi || lowering[compare.arg[1]].op != Op::Const) return;
  if (const auto found = std::ranges::find(if_equal.args, compare.arg[1]); found != if_equal.args.end())
    *found = compare.arg[0];
}

void branch_on(Lowering& lowering, NodeId condition, Edge if_true, Edge if_false, unsigned depth) {
  while (lowering[condition].op == Op::Xor && lowering.constant_value(lowering[condition].arg[1]) == -1) {
    condition = lowering[condition].arg[0];
    std::swap(if_true, if_false);
  }
  const Node node = lowering[condition];
  const bool may_split = lowering.info.optimise && depth < kMaxChainDepth && node.has(kSoleUse);
  if (const auto parts = may_split ? as_short_circuit(lowering, node) : std::nullopt) {
    // Each condition is taken to decide half of the cases that end early.
    Edge& early = parts->result ? if_true : if_false;
    early.weight /= 2;
    const Edge onward{lowering.new_block(), if_true.weight + if_false.weight};
    branch_on(lowering, parts->first, parts->decisive ? early : onward, parts->decisive ? onward : early, depth + 1);
    lowering.enter(onward.to);
    branch_on(lowering, parts->second, if_true, if_false, depth + 1);
    return;
  }

  const bool is_guess = if_true.weight == 0 && if_false.weight == 0;
  if (is_guess) {
    if_true.weight = guess_probability(lowering, condition);
    if_false.weight = 1 - if_true.weight;
  }
  if_true = copy_edge(lowering.arena, if_true, if_true.weight);
  if_false = copy_edge(lowering.arena, if_false, if_false.weight);
  if (node.op == Op::Eq || node.op == Op::Ne)
    pass_compared_value(lowering, node, node.op == Op::Eq ? if_true : if_false);
  lowering.branch(condition, if_true, if_false, is_guess);
}

}  // namespace

std::optional<std::array<const Edge*, 2>> short_ways(const Graph& source, const DepthFirstSearch& search,
                                                     std::span<const Edge> edges) {
  constexpr u32 kMostRun = 4, kMostSelected = 2;
  const auto is_cheap = [&](NodeId id) {
    const Op op = source[id].op;
    return !source[id].type.is_vector() && source[id].type.bits() <= 64 &&
           (op == Op::Add || op == Op::Sub || (op >= Op::And && op <= Op::AShr) || op == Op::Offset ||
            op == Op::Index || (op >= Op::Trunc && op <= Op::SExt));
  };
  std::array<const Edge*, 2> ways;
  u32 run = 0;
  for (size_t i = 0; i < 2; ++i) {
    const Block& block = source[edges[i].to];
    const Nodes body = source.body(edges[i].to);
    const bool is_passed = search[edges[i].to].predecessors.size() == 1 && block.phis.empty() &&
                           body.size() <= kMostRun && source[body.back()].op == Op::Jump &&
                           std::ranges::all_of(body.first(body.size() - 1), is_cheap);
    ways[i] = is_passed ? block.edges.data() : &edges[i];
    run += is_passed ? body.size() - 1 : 0;
  }
  if (ways[0]->to != ways[1]->to || run > kMostRun) return {};
  u32 selected = 0;
  for (size_t i = 0; i < ways[0]->args.size(); ++i) {
    const Type type = source[ways[0]->args[i]].type;
    if (ways[0]->args[i] == ways[1]->args[i]) continue;
    if (type.is_vector() || (!type.is_integer() && !type.is_pointer()) || ++selected > kMostSelected) return {};
  }
  return ways;
}

// Each way has a block, into which placement moves what only that way needs.
NodeId lower_choice(Lowering& lowering, Type type, std::span<const NodeId, 3> operands, SelectHint hint, u8 flags) {
  constexpr float kSeldom = 1.0F / 16;
  const bool is_predicted = hint == SelectHint::SeldomTrue || hint == SelectHint::SeldomFalse;
  if (!is_predicted || type.is_vector() || type.is_composite() || !lowering.info.optimise || lowering.info.opt_size) {
    const bool is_carried = hint == SelectHint::Carried && type.is_float() && !type.is_vector();
    return lowering.make(Op::Select, type, operands, is_carried ? static_cast<i64>(hint) : 0, flags);
  }
  const BlockId ways[] = {lowering.new_block(), lowering.new_block()}, join = lowering.new_block({type});
  lowering.branch(operands[0], {ways[0]}, {ways[1]}, hint == SelectHint::SeldomTrue ? kSeldom : 1 - kSeldom);
  for (const unsigned way : {0, 1}) {
    lowering.enter(ways[way]);
    lowering.jump({join, {operands[1 + way]}});
  }
  lowering.resume(join);
  return lowering.parameter(join, 0);
}

void lower_branch(Lowering& lowering, NodeId condition, const Edge& if_true, const Edge& if_false) {
  branch_on(lowering, condition, if_true, if_false, 0);
}

}  // namespace tessera
