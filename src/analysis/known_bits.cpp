#include "analysis/known_bits.h"

#include <algorithm>

namespace tessera {
namespace {

using Facts = BitAnalysis::Facts;

constexpr unsigned kMaxDepth = 6;

bool is_analysed(Type type) { return type.is_integer() && !type.is_vector() && type.bits() <= 64; }

unsigned leading_ones(u64 mask, unsigned bits) { return std::countl_one(mask << (64 - bits)); }
unsigned trailing_zeros(KnownBits known) { return std::countr_one(known.zeros); }
u64 largest(KnownBits known, unsigned bits) { return ~known.zeros & low_bits(bits); }
KnownBits at_most(u64 limit) { return {.zeros = ~low_bits(std::bit_width(limit))}; }
KnownBits inverted(KnownBits known) { return {known.ones, known.zeros}; }
bool is_non_negative(KnownBits known, unsigned bits) { return (known.zeros >> (bits - 1) & 1) != 0; }

Facts either(Facts a, Facts b) {
  return {{a.known.zeros & b.known.zeros, a.known.ones & b.known.ones}, std::min(a.sign_bits, b.sign_bits)};
}

// A bit of the sum is known where both operands' bits are, and the least and the greatest sum carry alike into it.
KnownBits sum(KnownBits a, KnownBits b, u64 carry) {
  const u64 least = a.ones + b.ones + carry;
  const u64 greatest = ~a.zeros + ~b.zeros + carry;
  const u64 known = (a.zeros | a.ones) & (b.zeros | b.ones) & ~(least ^ greatest);
  return {~least & known, least & known};
}

Facts product(Facts a, Facts b, unsigned bits) {
  const u128 greatest = u128{largest(a.known, bits)} * largest(b.known, bits);
  KnownBits known = greatest <= low_bits(bits) ? at_most(static_cast<u64>(greatest)) : KnownBits{};
  known.zeros |= low_bits(trailing_zeros(a.known) + trailing_zeros(b.known));
  const unsigned needed = (bits - a.sign_bits + 1) + (bits - b.sign_bits + 1);
  return {known, needed > bits ? 1 : bits - needed + 1};
}

// By a count of at least `least`, which is below the width; by exactly that if `exact`.
Facts shifted(Op op, Facts a, unsigned least, bool exact, unsigned bits) {
  if (op == Op::Shl) {
    if (!exact) return {{.zeros = low_bits(trailing_zeros(a.known) + least)}};
    return {{a.known.zeros << least | low_bits(least), a.known.ones << least},
            a.sign_bits > least ? a.sign_bits - least : 1};
  }
  if (op == Op::LShr || is_non_negative(a.known, bits)) {
    if (!exact) return {at_most(largest(a.known, bits) >> least)};
    return {{~(largest(a.known, bits) >> least), a.known.ones >> least}};
  }
  const auto shift = [&](u64 mask) { return exact ? static_cast<u64>(sign_extend(mask, bits) >> least) : 0; };
  return {{shift(a.known.zeros), shift(a.known.ones)}, std::min(bits, a.sign_bits + least)};
}

Facts converted(Op op, Facts a, unsigned from, unsigned to) {
  switch (op) {
    case Op::Trunc: return {a.known, a.sign_bits > from - to ? a.sign_bits - (from - to) : 1};
    case Op::ZExt: return {{a.known.zeros | ~low_bits(from), a.known.ones}};
    case Op::SExt:
      return {{static_cast<u64>(sign_extend(a.known.zeros, from)), static_cast<u64>(sign_extend(a.known.ones, from))},
              a.sign_bits + to - from};
    default: return {a.known};
  }
}

Facts combined(Op op, Facts a, Facts b, unsigned bits) {
  const KnownBits x = a.known;
  const KnownBits y = b.known;
  const unsigned signs = std::min(a.sign_bits, b.sign_bits);
  switch (op) {
    case Op::And: return {{x.zeros | y.zeros, x.ones & y.ones}, signs};
    case Op::Or: return {{x.zeros & y.zeros, x.ones | y.ones}, signs};
    case Op::Xor: return {{(x.zeros & y.zeros) | (x.ones & y.ones), (x.zeros & y.ones) | (x.ones & y.zeros)}, signs};
    case Op::Add: return {sum(x, y, 0), std::max(signs, 2U) - 1};
    case Op::Sub: return {sum(x, inverted(y), 1), std::max(signs, 2U) - 1};
    case Op::Mul: return product(a, b, bits);
    case Op::UMulHigh: return {at_most(static_cast<u64>(u128{largest(x, bits)} * largest(y, bits) >> bits))};
    case Op::UDiv: return {at_most(largest(x, bits) / std::max<u64>(y.ones, 1))};
    case Op::URem: return {at_most(std::min(largest(x, bits), largest(y, bits) - 1))};
    case Op::SRem: return {is_non_negative(x, bits) ? at_most(largest(x, bits)) : KnownBits{}, a.sign_bits};
    case Op::UMin: return {at_most(std::min(largest(x, bits), largest(y, bits))), signs};
    case Op::SMax:
      if (is_non_negative(x, bits) != is_non_negative(y, bits))
        return {at_most(std::max(largest(x, bits - 1), largest(y, bits - 1))), signs};
      return either(a, b);
    case Op::UMax:
    case Op::SMin: return either(a, b);
    default: return y.ones >= bits ? Facts{} : shifted(op, a, y.ones, largest(y, bits) == y.ones, bits);
  }
}

}  // namespace

void BitAnalysis::assume(NodeId id, KnownBits known, unsigned sign_bits) {
  if (is_analysed(graph_[id].type)) remember(id, {known, sign_bits});
}

Facts BitAnalysis::facts(NodeId id, unsigned depth) {
  const Node& node = graph_[id];
  if (!is_analysed(node.type)) return {};
  if (node.op == Op::Const) {
    const unsigned bits = node.type.bits();
    return {{~node.imm & low_bits(bits), node.unsigned_imm()}, leading_ones(node.imm < 0 ? node.imm : ~node.imm, bits)};
  }
  if (id.index < index_.size() && index_[id] != 0) return facts_[index_[id] - 1];
  if (depth == kMaxDepth) return {};
  return remember(id, node.op == Op::Phi ? of_phi(id, depth + 1) : derive(node, depth + 1));
}

// Nothing is assumed of a phi on the way round a loop.
Facts BitAnalysis::of_phi(NodeId id, unsigned depth) {
  constexpr size_t kMostEdges = 6, kMostPhis = 32;
  const Node& phi = graph_[id];
  if (source_ != nullptr && phi.imm != 0) {
    const NodeId original(phi.imm - 1);
    return source_->graph_[original].type == phi.type ? source_->facts(original, kMaxDepth / 3) : Facts{};
  }
  if (search_ == nullptr) return {};
  const Nodes phis = graph_[phi.block].phis;
  const std::span<const BlockId> predecessors = (*search_)[phi.block].predecessors;
  if (predecessors.size() > kMostEdges || phis.size() > kMostPhis) return {};
  const size_t place = std::ranges::find(phis, id) - phis.begin();
  remember(id, {});
  Facts all{{~u64{0}, ~u64{0}}, phi.type.bits()};
  for (const BlockId from : predecessors) {
    if (graph_[from].edges.size() > kMostPhis) return {};
    const Edge& edge = *std::ranges::find(graph_[from].edges, phi.block, &Edge::to);
    all = either(all, facts(edge.args[place], depth));
    if (all.sign_bits == 1 && (all.known.zeros | all.known.ones) == 0) break;
  }
  return all;
}

Facts BitAnalysis::remember(NodeId id, Facts found) {
  const unsigned bits = graph_[id].type.bits();
  found.known.zeros &= low_bits(bits);
  found.known.ones &= low_bits(bits);
  found.sign_bits =
      std::max({found.sign_bits, leading_ones(found.known.zeros, bits), leading_ones(found.known.ones, bits)});
  if (id.index >= index_.size()) index_.resize(graph_.nodes.size());
  facts_.push_back(found);
  index_[id] = facts_.size();
  return found;
}

// The result may hold anything above the node's width.
Facts BitAnalysis::derive(const Node& node, unsigned depth) {
  const unsigned bits = node.type.bits();
  const auto operand = [&](unsigned index) { return facts(node.arg[index], depth); };
  switch (node.op) {
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::UMulHigh:
    case Op::UDiv:
    case Op::URem:
    case Op::SRem:
    case Op::UMin:
    case Op::UMax:
    case Op::SMin:
    case Op::SMax:
    case Op::Shl:
    case Op::LShr:
    case Op::AShr: {
      const Facts left = operand(0);  // in a fixed order, since what is remembered depends on it
      return combined(node.op, left, operand(1), bits);
    }
    case Op::Select: {
      const Facts left = operand(1);
      return either(left, operand(2));
    }
    case Op::Trunc:
    case Op::ZExt:
    case Op::SExt:
    case Op::AnyExt: {
      const Type from = graph_[node.arg[0]].type;
      return is_analysed(from) ? converted(node.op, operand(0), from.bits(), bits) : Facts{};
    }
    case Op::SignBits: return {at_most(low_bits(graph_[node.arg[0]].type.lanes()))};
    case Op::Ctlz:
    case Op::Cttz:
    case Op::Ctpop: return {at_most(bits)};
    case Op::CtlzNonzero:
    case Op::CttzNonzero: return {at_most(bits - 1)};
    default: return {};
  }
}

}  // namespace tessera
