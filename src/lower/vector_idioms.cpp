// Vectorised C works in int, on lanes that were extended from narrower ones or are about to be truncated. Where the
// narrow lanes can do the work, there are fewer pieces and better instructions.
#include <algorithm>

#include "lower/vector.h"

namespace tessera::vectors {
namespace {

const VectorOrigin* extension_of(Lowering& lowering, NodeId value) {
  return operation_of(lowering, value, Op::ZExt, Op::SExt);
}

bool are_zero_extensions(Lowering& lowering, NodeId a, NodeId b) {
  return operation_of(lowering, a, Op::ZExt) != nullptr && operation_of(lowering, b, Op::ZExt) != nullptr;
}

std::optional<i64> uniform_constant(Lowering& lowering, NodeId vector) {
  if (!is_constant(lowering, vector)) return std::nullopt;
  const Nodes lanes = lanes_of(lowering, vector);
  return std::ranges::count(lanes, lanes.front()) == std::ssize(lanes) ? lowering.constant_value(lanes.front())
                                                                       : std::nullopt;
}

// The value, in `type`, that `vector` is the extension of; none if there is no such value to hand.
NodeId narrow_form(Lowering& lowering, NodeId vector, Type type, Op extension) {
  if (const VectorOrigin* origin = extension_of(lowering, vector)) {
    const unsigned bits = lowering.type_of(origin->sources[0]).bits();
    const bool fits = origin->op == extension ? bits <= type.bits() : origin->op == Op::ZExt && bits < type.bits();
    return fits ? lowering.convert(origin->op, type, origin->sources[0]) : NodeId();
  }
  if (!is_constant(lowering, vector)) return {};
  const bool fits = std::ranges::all_of(lanes_of(lowering, vector), [&](NodeId lane) {
    return extension == Op::SExt ? fits_signed(lowering[lane].imm, type.bits())
                                 : fits_unsigned(lowering[lane].imm, type.bits());
  });
  return fits ? lowering.convert(Op::Trunc, type, vector) : NodeId();
}

NodeId multiply_extensions(Lowering& lowering, NodeId a, NodeId b) {
  const Type type = lowering.type_of(a);
  if ((extension_of(lowering, a) == nullptr && extension_of(lowering, b) == nullptr) || !is_dense(lowering, type) ||
      type.bits() == 8 || lowering.supports(Op::Mul, piece_of(type.element())))
    return {};
  const Type half = type.with_element(Type::integer(type.bits() / 2)), half_piece = piece_of(half.element());
  for (const auto& [extension, high] : {std::pair(Op::SExt, Op::SMulHigh), std::pair(Op::ZExt, Op::UMulHigh)}) {
    if (!lowering.supports(Op::Mul, half_piece) || !lowering.supports(high, half_piece)) continue;
    const NodeId narrow_a = narrow_form(lowering, a, half, extension),
                 narrow_b = narrow_form(lowering, b, half, extension);
    if (!narrow_a || !narrow_b) continue;
    const Nodes lows = pieces_of(lowering, lowering.binary(Op::Mul, narrow_a, narrow_b));
    const Nodes highs = pieces_of(lowering, lowering.binary(high, narrow_a, narrow_b));
    const std::span<NodeId> pieces = lowering.arena.array<NodeId>(piece_count(type.lanes(), piece_of(type.element())));
    for (unsigned piece = 0; piece < pieces.size(); ++piece)
      pieces[piece] = interleave(lowering, lows[piece / 2], highs[piece / 2], piece % 2 != 0);
    return from_pieces(lowering, type, pieces);
  }
  return {};
}

NodeId absolute_difference(Lowering& lowering, NodeId difference) {
  const VectorOrigin* origin = operation_of(lowering, difference, Op::Sub);
  if (origin == nullptr || !are_zero_extensions(lowering, origin->sources[0], origin->sources[1])) return {};
  const NodeId a = extension_of(lowering, origin->sources[0])->sources[0];
  const NodeId b = extension_of(lowering, origin->sources[1])->sources[0];
  const Type narrow = lowering.type_of(a);
  if (lowering.type_of(b) != narrow || !is_dense(lowering, narrow) ||
      !lowering.supports(Op::USubSat, piece_type(lowering, narrow)))
    return {};
  const NodeId above = lowering.binary(Op::USubSat, a, b);
  const NodeId gap = lowering.binary(Op::Or, above, lowering.binary(Op::USubSat, b, a));
  return lowering.convert(Op::ZExt, lowering.type_of(difference), gap);
}

// A truncation of lanes that were just clamped to the range of the result.
NodeId saturate(Lowering& lowering, Type to, NodeId value) {
  const VectorOrigin* outer = operation_of(lowering, value, Op::SMin, Op::SMax);
  if (outer == nullptr || !is_dense(lowering, to) || !is_dense(lowering, lowering.type_of(value))) return {};
  const VectorOrigin* inner = operation_of(lowering, outer->sources[0], outer->op == Op::SMin ? Op::SMax : Op::SMin);
  if (inner == nullptr) return {};
  const std::optional<i64> low = uniform_constant(lowering, (outer->op == Op::SMax ? outer : inner)->sources[1]);
  const std::optional<i64> high = uniform_constant(lowering, (outer->op == Op::SMin ? outer : inner)->sources[1]);
  const auto greatest = static_cast<i64>(low_bits(to.bits()));
  if (low == 0 && high == greatest) return pack_saturating(lowering, to, inner->sources[0], true);
  if (low == ~(greatest / 2) && high == greatest / 2) return pack_saturating(lowering, to, inner->sources[0], false);
  return {};
}

NodeId truncate(Lowering& lowering, Type to, NodeId value) {
  if (const VectorOrigin* origin = extension_of(lowering, value))
    return lowering.resize(origin->op, to, origin->sources[0]);
  return saturate(lowering, to, value);
}

bool starts_an_idiom(Lowering& lowering, const Node& node) {
  switch (node.op) {
    case Op::ZExt:
    case Op::SExt: return !is_mask(lowering.type_of(node.arg[0])) && !is_constant(lowering, node.arg[0]);
    case Op::Sub: return are_zero_extensions(lowering, node.arg[0], node.arg[1]);
    case Op::SMin:
    case Op::SMax: return is_constant(lowering, node.arg[1]);
    default: return false;
  }
}

}  // namespace

NodeId lower_idiom(Lowering& lowering, const Node& node) {
  switch (node.op) {
    case Op::Mul: return multiply_extensions(lowering, node.arg[0], node.arg[1]);
    case Op::Abs: return absolute_difference(lowering, node.arg[0]);
    case Op::Trunc: return truncate(lowering, node.type, node.arg[0]);
    default: return {};
  }
}

NodeId remember_for_idioms(Lowering& lowering, const Node& node, NodeId result) {
  if (!is_packed(lowering, node.type) || !starts_an_idiom(lowering, node)) return result;
  return with_origin(lowering, result,
                     {.kind = VectorOrigin::Kind::Operation, .sources = {node.arg[0], node.arg[1]}, .op = node.op});
}

}  // namespace tessera::vectors
