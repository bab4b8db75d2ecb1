// `freeze`: one value for all users, and a valid one, whatever its operand was.
//
// A Freeze node hides its operand from every rule and from the analysis of bits, so nothing is concluded from what may
// have been poison. It becomes a kFreeze instruction, whose result the allocator keeps like any other.
// That gives one pattern of bits, which is a valid value of every type but two: an i1 must be 0 or 1, and the lanes of
// a mask 0 or -1. A comparison makes them so.
#include "lower/build/freeze.h"

#include <algorithm>

#include "lower/vector/vector.h"

namespace tessera {
namespace {

// As deep as selection's patterns reach.
constexpr unsigned kMostDepth = 3;

NodeId hidden(Lowering& lowering, NodeId value) {
  return lowering.accept({.op = Op::Freeze, .count = 1, .type = lowering.type_of(value), .arg = {value}});
}

bool is_test(Op op) { return op >= Op::SAddOverflow && op <= Op::FUne; }

// Whether, with no flags, it makes no poison of its own, and conditions often fold it.
bool is_total(Op op) {
  return op == Op::And || op == Op::Or || op == Op::Xor || op == Op::Add || op == Op::Sub || op == Op::Select ||
         op == Op::Trunc || op == Op::ZExt || op == Op::SExt || is_test(op);
}

// Then a condition stays in sight of the branches that use it.
bool should_freeze_operands(const Lowering& lowering, const Node& node, unsigned depth) {
  if (!is_total(node.op) || !node.type.is_integer() || node.type.is_vector()) return false;
  if (depth == 0) return is_test(node.op) && lowering.type_of(node.arg[0]) != kI1;
  return node.type == kI1 || node.has(kSoleUse);
}

NodeId freeze_leaf(Lowering& lowering, NodeId value, unsigned depth) {
  const Node node = lowering[value];
  if (node.op == Op::Undef) return lowering.zero(node.type);
  if (node.has(kIsFloating) || node.op == Op::Freeze) return value;
  if (should_freeze_operands(lowering, node, depth)) {
    NodeId args[Node::kInline];
    for (unsigned i = 0; i < node.count; ++i) args[i] = freeze_leaf(lowering, node.arg[i], std::max(depth, 1U) - 1);
    return lowering.make(node.op, node.type, Nodes(args, node.count));
  }
  if (node.type == kI1) {
    const NodeId byte = hidden(lowering, lowering.convert(Op::ZExt, lowering.is_legal(kI8) ? kI8 : kI32, value));
    return lowering.compare(Op::Ne, lowering.binary(Op::And, byte, 1), 0);
  }
  // Only a vector's lanes are ever loaded again.
  return node.op == Op::Load && !node.type.is_vector() ? value : hidden(lowering, value);
}

// Whether a mask of the source is made of comparisons and constants alone, lane by lane.
bool has_whole_lanes(const Graph& source, NodeId mask, unsigned depth) {
  const Node& node = source[mask];
  if (is_compare(node.op) || (!node.block && node.op != Op::Parameter)) return true;
  if (depth == 0 || (node.op != Op::And && node.op != Op::Or && node.op != Op::Xor && node.op != Op::Select))
    return false;
  return std::ranges::all_of(source.args(node), [&](NodeId each) { return has_whole_lanes(source, each, depth - 1); });
}

bool is_packed_mask(const Lowering& lowering, Type type) {
  return type.is_vector() && vectors::is_mask(type) && vectors::is_packed(lowering, type);
}

NodeId freeze_parts(Lowering& lowering, NodeId value) {
  const Node node = lowering[value];
  const std::span<NodeId> parts = lowering.arena.copy(lowering.args(node));
  for (NodeId& part : parts) part = lowering.freeze(part);
  return lowering.append(Op::Parts, node.type, parts, node.imm);
}

}  // namespace

NodeId Lowering::freeze(NodeId value) {
  if (graph_[value].op != Op::Parts) return freeze_leaf(*this, value, kMostDepth);
  const Type type = type_of(value);
  const NodeId frozen = freeze_parts(*this, value);
  if (!is_packed_mask(*this, type)) return frozen;
  const Nodes pieces = arena.copy(graph_.args(frozen));
  return compare(Op::Slt, vectors::from_pieces(*this, type.with_element(type_of(pieces[0]).element()), pieces), 0);
}

NodeId lower_freeze(Lowering& lowering, const Graph& source, NodeId operand, NodeId value) {
  const bool is_valid = lowering[value].op == Op::Parts && is_packed_mask(lowering, lowering.type_of(value)) &&
                        has_whole_lanes(source, operand, kMostDepth);
  return is_valid ? freeze_parts(lowering, value) : lowering.freeze(value);
}

}  // namespace tessera
