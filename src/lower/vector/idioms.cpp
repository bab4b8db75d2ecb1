// Vectorised C works in int, on lanes that were extended from narrower ones or are about to be truncated. Where the
// narrow lanes can do the work, there are fewer pieces and better instructions.
#include <algorithm>

#include "lower/vector/vector.h"

namespace tessera::vectors {
namespace {

const VectorOrigin* extension_of(Lowering& lowering, NodeId value) {
  return operation_of(lowering, value, Op::ZExt, Op::SExt);
}

bool are_alike_extensions(Lowering& lowering, NodeId a, NodeId b) {
  const VectorOrigin* first = extension_of(lowering, a);
  return first != nullptr && operation_of(lowering, b, first->op) != nullptr;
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

struct Signedness {
  Op extension, high, low_products, upper_products, distance;
};
constexpr Signedness kSignednesses[] = {{Op::SExt, Op::SMulHigh, Op::SMulLow, Op::SMulUpper, Op::SAbsDiff},
                                        {Op::ZExt, Op::UMulHigh, Op::UMulLow, Op::UMulUpper, Op::UAbsDiff}};

NodeId multiply_extensions(Lowering& lowering, NodeId a, NodeId b) {
  const Type type = lowering.type_of(a), piece = piece_of(type.element());
  if ((extension_of(lowering, a) == nullptr && extension_of(lowering, b) == nullptr) || !is_dense(lowering, type) ||
      type.bits() == 8)
    return {};
  const Type half = type.with_element(Type::integer(type.bits() / 2)), half_piece = piece_of(half.element());
  for (const Signedness& sign : kSignednesses) {
    const bool widens = lowering.supports(sign.low_products, piece, half_piece);
    if (!widens && (lowering.supports(Op::Mul, piece) || !lowering.supports(Op::Mul, half_piece) ||
                    !lowering.supports(sign.high, half_piece)))
      continue;
    NodeId x = narrow_form(lowering, a, half, sign.extension), y = narrow_form(lowering, b, half, sign.extension);
    if (!x || !y) continue;
    const Nodes firsts = pieces_of(lowering, widens ? x : lowering.binary(Op::Mul, x, y));
    const Nodes seconds = pieces_of(lowering, widens ? y : lowering.binary(sign.high, x, y));
    const std::span<NodeId> pieces = lowering.arena.array<NodeId>(piece_count(type.lanes(), piece));
    for (unsigned index = 0; index < pieces.size(); ++index) {
      x = firsts[index / 2];
      y = seconds[index / 2];
      pieces[index] = widens ? lowering.make(index % 2 != 0 ? sign.upper_products : sign.low_products, piece, {x, y})
                             : interleave(lowering, x, y, index % 2 != 0);
    }
    return from_pieces(lowering, type, pieces);
  }
  return {};
}

NodeId absolute_difference(Lowering& lowering, NodeId difference) {
  const VectorOrigin* origin = operation_of(lowering, difference, Op::Sub);
  if (origin == nullptr || !are_alike_extensions(lowering, origin->sources[0], origin->sources[1])) return {};
  const VectorOrigin* first = extension_of(lowering, origin->sources[0]);
  const NodeId a = first->sources[0], b = extension_of(lowering, origin->sources[1])->sources[0];
  const Type narrow = lowering.type_of(a), piece = piece_type(lowering, narrow);
  if (lowering.type_of(b) != narrow || !is_dense(lowering, narrow)) return {};
  const Op distance = kSignednesses[first->op == Op::ZExt ? 1 : 0].distance;
  const std::span<NodeId> gaps = lowering.arena.copy(pieces_of(lowering, a));
  const Nodes others = pieces_of(lowering, b);
  for (size_t index = 0; index < gaps.size(); ++index) {
    gaps[index] = native(lowering, distance, piece, {gaps[index], others[index]});
    if (!gaps[index]) return {};
  }
  return lowering.convert(Op::ZExt, lowering.type_of(difference), from_pieces(lowering, narrow, gaps));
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

NodeId truncate_idiom(Lowering& lowering, Type to, NodeId value) {
  if (const VectorOrigin* origin = extension_of(lowering, value))
    return lowering.resize(origin->op, to, origin->sources[0]);
  return saturate(lowering, to, value);
}

bool starts_an_idiom(Lowering& lowering, const Node& node) {
  switch (node.op) {
    case Op::ZExt:
    case Op::SExt: return !is_mask(lowering.type_of(node.arg[0])) && !is_constant(lowering, node.arg[0]);
    case Op::Sub: return are_alike_extensions(lowering, node.arg[0], node.arg[1]);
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
    case Op::Trunc: return truncate_idiom(lowering, node.type, node.arg[0]);
    default: return {};
  }
}

NodeId remember_for_idioms(Lowering& lowering, const Node& node, NodeId result) {
  if (!is_packed(lowering, node.type) || !starts_an_idiom(lowering, node)) return result;
  return with_origin(lowering, result,
                     {.kind = VectorOrigin::Kind::Operation, .sources = {node.arg[0], node.arg[1]}, .op = node.op});
}

}  // namespace tessera::vectors
