#include "analysis/linear.h"

#include <utility>

namespace tessera {

bool LinearBuilder::add(Linear& sum, const Linear& more, i64 times) const {
  sum.constant = wrap(sum.constant + u64(more.constant) * times);
  for (const Linear::Term& term : more.terms()) {
    Linear::Term* const end = sum.stored.data() + sum.count;
    Linear::Term* const at = std::ranges::lower_bound(sum.stored.data(), end, term.node, {}, &Linear::Term::node);
    const bool is_there = at != end && at->node == term.node;
    const i64 factor = wrap((is_there ? at->factor : 0) + u64(term.factor) * times);
    if (is_there && factor == 0) {
      std::copy(at + 1, end, at);
      --sum.count;
    } else if (is_there) {
      at->factor = factor;
    } else if (factor != 0) {
      if (sum.count++ == Linear::kMostTerms) return false;
      std::copy_backward(at, end, end + 1);
      *at = {term.node, factor};
    }
  }
  return true;
}

std::optional<Linear> LinearBuilder::product(const Linear& a, const Linear& b) {
  if (b.count > a.count) return product(b, a);
  Linear sum;
  if (b.count > 1 || !add(sum, a, b.constant)) return {};
  for (const Linear::Term& right : b.terms()) {
    if (!add(sum, Linear::of(right.node), wrap(u64(a.constant) * right.factor))) return {};
    for (const Linear::Term& left : a.terms()) {
      const auto [first, second] = std::minmax(left.node, right.node);
      if (!add(sum, Linear::of(shared(Op::Mul, first, second)), wrap(u64(left.factor) * right.factor))) return {};
    }
  }
  return sum;
}

std::optional<i64> LinearBuilder::ratio(const Linear& multiple, const Linear& unit) {
  if (multiple.count != unit.count || unit.is_zero()) return {};
  const i128 divisor = unit.is_constant() ? unit.constant : unit.stored[0].factor;
  const i64 dividend = unit.is_constant() ? multiple.constant : multiple.stored[0].factor;
  if (!fits_signed(dividend, 48)) return {};
  const i64 times = dividend == divisor ? 1 : dividend / static_cast<i64>(divisor);
  if (times == 0 || i128{unit.constant} * times != multiple.constant) return {};
  for (unsigned i = 0; i < unit.count; ++i)
    if (unit.stored[i].node != multiple.stored[i].node ||
        i128{unit.stored[i].factor} * times != multiple.stored[i].factor)
      return {};
  return times;
}

NodeId LinearBuilder::shared(Op op, NodeId a, NodeId b, i64 imm) {
  for (const NodeId id : made_)
    if (const Node& node = graph_[id]; node.op == op && node.arg[0] == a && node.arg[1] == b && node.imm == imm)
      return id;
  made_.push_back(make(op, word, a, b, imm));
  return made_.back();
}

NodeId LinearBuilder::make(Op op, Type type, NodeId a, NodeId b, i64 imm) {
  return graph_.nodes.add({.op = op,
                           .count = static_cast<u8>(b ? 2 : (a ? 1 : 0)),
                           .flags = node_flags(kOpTraits[static_cast<u16>(op)]),
                           .type = type,
                           .arg = {a, b},
                           .imm = imm});
}

NodeId LinearBuilder::add_multiple(NodeId base, NodeId value, i64 times) {
  if (base && times < 0 && fits_signed(times, word.bits() - 1))
    return make(Op::Sub, word, base, add_multiple({}, value, -times));
  if (std::has_single_bit(u64(times)) && times != 1) {
    value = make(Op::Shl, word, value, constant(std::countr_zero(u64(times)), word));
  } else if (times != 1) {
    value = make(Op::Mul, word, value, constant(times, word));
  }
  return base ? make(Op::Add, word, base, value) : value;
}

// A term with a factor of one goes first, since it needs no instruction. A symbol takes the constant for nothing.
NodeId LinearBuilder::value_of(const Linear& sum) {
  const auto rank = [&](const Linear::Term& term) {
    if (term.factor != 1) return term.factor > 0 ? 2 : 3;
    return graph_[term.node].op == Op::Address ? 0 : 1;
  };
  NodeId value;
  i64 left = sum.constant;
  for (int turn = 0; turn < 4; ++turn) {
    for (const Linear::Term& term : sum.terms()) {
      if (rank(term) != turn) continue;
      if (turn == 3 && !value) value = constant(std::exchange(left, 0), word);
      value = add_multiple(value, term.node, term.factor);
      if (turn == 0 && left != 0) value = make(Op::Offset, word, value, {}, std::exchange(left, 0));
    }
  }
  if (!value) return constant(left, word);
  return left != 0 ? make(Op::Offset, word, value, {}, left) : value;
}

}  // namespace tessera
