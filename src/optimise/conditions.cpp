#include "optimise/conditions.h"

#include <utility>

#include "analysis/fold.h"

namespace tessera::optimise {
namespace {

constexpr unsigned kDeepestCondition = 4;
constexpr unsigned kMostFactsAsked = 8;

// The values from `first` to `first + more`, which may wrap around.
struct Range {
  u64 first, more;
};

bool is_signed_compare(Op op) { return op >= Op::Sgt && op <= Op::Sle; }

unsigned width_of(const Function& function, NodeId id) {
  const Type type = function.type_of(id);
  return type.is_pointer() ? function.word.bits() : type.bits();
}

// The values for which a comparison with a constant holds; none if there are no such.
std::optional<Range> range_of(Op op, u64 bound, unsigned bits) {
  const u64 mask = low_bits(bits), least = is_signed_compare(op) ? mask / 2 + 1 : 0;
  const u64 below = (bound - least) & mask, above = mask - below;  // how many values lie on each side
  switch (op) {
    case Op::Eq: return Range{bound, 0};
    case Op::Ne: return Range{bound + 1, mask - 1};
    case Op::Ule:
    case Op::Sle: return Range{least, below};
    case Op::Uge:
    case Op::Sge: return Range{bound, above};
    case Op::Ult:
    case Op::Slt: return below == 0 ? std::nullopt : std::optional(Range{least, below - 1});
    default: return above == 0 ? std::nullopt : std::optional(Range{bound + 1, above - 1});
  }
}

std::optional<bool> answer_within(Range known, Op op, u64 bound, unsigned bits) {
  const auto lies_in = [&](std::optional<Range> outer) {
    if (!outer) return false;
    const u64 start = (known.first - outer->first) & low_bits(bits);
    return outer->more == low_bits(bits) || (start <= outer->more && known.more <= outer->more - start);
  };
  if (lies_in(range_of(op, bound, bits))) return true;
  return lies_in(range_of(inverse_compare(op), bound, bits)) ? std::optional(false) : std::nullopt;
}

// Two values are equal, or they are ordered one way as signed and one way as unsigned: five outcomes, a bit for each.
u8 outcomes_of(Op op) {
  constexpr u8 kEqual = 1, kBelow = 2 | 4, kAbove = 8 | 16, kLess = 2 | 8, kGreater = 4 | 16;
  constexpr u8 kOutcomes[] = {kEqual,   kBelow | kAbove,   kAbove, kAbove | kEqual, kBelow, kBelow | kEqual,
                              kGreater, kGreater | kEqual, kLess,  kLess | kEqual};
  return kOutcomes[static_cast<u16>(op) - static_cast<u16>(Op::Eq)];
}

void facts_of_condition(Function& function, NodeId condition, bool truth, unsigned depth, Vec<Comparison>& out) {
  const Node node = function[condition];
  if (node.has(kIsFloating) && node.op != Op::Parameter) return;
  out.push_back({Op::Eq, condition, function.constant(kI1, truth ? -1 : 0)});
  if (depth == kDeepestCondition) return;
  const auto operand = [&](unsigned index) { return function.resolve(node.arg[index]); };
  const auto follow = [&](unsigned index, bool value) {
    facts_of_condition(function, operand(index), value, depth + 1, out);
  };
  if (is_integer_compare(node.op)) {
    out.push_back({truth ? node.op : inverse_compare(node.op), operand(0), operand(1)});
  } else if (node.op == (truth ? Op::And : Op::Or)) {
    follow(0, truth);
    follow(1, truth);
  } else if (node.op == Op::Xor && function.constant_value(operand(1)) == -1) {
    follow(0, !truth);
  } else if (node.op == Op::Select && function.constant_value(operand(truth ? 2 : 1)) == (truth ? 0 : -1)) {
    follow(0, truth);
    follow(truth ? 1 : 2, truth);
  }
}

}  // namespace

void facts_of_edge(Function& function, BlockId from, const Edge& edge, Vec<Comparison>& out) {
  constexpr size_t kMostCasesSearched = 64;
  const Node end = function[function.terminator(from)];
  const std::span<const Edge> edges = function[from].edges;
  if (end.op == Op::Branch && edges[0].to != edges[1].to)
    return facts_of_condition(function, function.resolve(end.arg[0]), edge.to == edges[0].to, 0, out);
  if (end.op != Op::Switch || edge.to == edges[0].to) return;
  const std::span<const SwitchCase> cases = function.graph.switches[end.imm];
  if (cases.size() > kMostCasesSearched) return;
  const auto leads_here = [&](const SwitchCase& each) { return edges[each.edge].to == edge.to; };
  if (std::ranges::count_if(cases, leads_here) == 1)
    out.push_back(
        {Op::Eq, function.resolve(end.arg[0]), function.resolve(std::ranges::find_if(cases, leads_here)->value)});
}

std::optional<bool> implied(const Function& function, const Comparison& fact, const Comparison& question) {
  if (fact.left == question.right && fact.right == question.left && fact.left != fact.right)
    return implied(function, {swapped_compare(fact.op), fact.right, fact.left}, question);
  if (fact.left != question.left) return {};
  const std::optional<i64> bound = function.constant_value(fact.right), asked = function.constant_value(question.right);
  if (bound && asked) {
    const unsigned bits = width_of(function, fact.left);
    const std::optional<Range> known = range_of(fact.op, *bound, bits);
    return known ? answer_within(*known, question.op, *asked, bits) : std::nullopt;
  }
  if (fact.right != question.right) return {};
  const u8 possible = outcomes_of(fact.op), wanted = outcomes_of(question.op);
  if ((possible & ~wanted) == 0) return true;
  return (possible & wanted) == 0 ? std::optional(false) : std::nullopt;
}

std::optional<bool> implied_by_bounds(const Function& function, u64 least, u64 greatest, const Comparison& question) {
  return answer_within({least, greatest - least}, question.op, function[question.right].imm,
                       width_of(function, question.left));
}

void Conditions::enter(BlockId block, const Arrival* only) {
  while (!facts_.empty() && !dominators_.dominates(facts_.back().block, block)) {
    const Fact fact = facts_.pop_back();
    latest_[fact.comparison.left] = fact.earlier;
  }
  if (only == nullptr) return;
  found_.clear();
  facts_of_edge(function_, only->from, *only->edge, found_);
  for (const Comparison& fact : found_) {
    add(fact, block);
    if (function_[fact.right].op != Op::Const) add({swapped_compare(fact.op), fact.right, fact.left}, block);
  }
}

void Conditions::add(const Comparison& comparison, BlockId block) {
  // Each use of an undefined value may see another.
  if (function_[comparison.left].op == Op::Undef || function_[comparison.right].op == Op::Undef) return;
  if (comparison.left.index >= latest_.size()) latest_.resize(function_.graph.nodes.size());
  facts_.push_back({comparison, block, latest_[comparison.left]});
  latest_[comparison.left] = facts_.size();
}

std::optional<bool> Conditions::decide(const Comparison& question) const {
  u32 at = question.left.index < latest_.size() ? latest_[question.left] : 0;
  for (unsigned asked = 0; at != 0 && asked < kMostFactsAsked; at = facts_[at - 1].earlier, ++asked)
    if (const std::optional<bool> answer = implied(function_, facts_[at - 1].comparison, question)) return answer;
  return {};
}

NodeId Conditions::equal_constant(NodeId id) const {
  const Comparison& fact = facts_[latest_[id] - 1].comparison;
  const bool is_known =
      fact.op == Op::Eq && function_[fact.right].op == Op::Const && function_.type_of(id).is_integer();
  return is_known ? fact.right : id;
}

}  // namespace tessera::optimise
