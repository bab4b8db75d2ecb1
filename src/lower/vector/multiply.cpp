// Shifts, multiplications and divisions of pieces, where what is known of an operand decides the way.
#include <algorithm>

#include "lower/vector/vector.h"

namespace tessera::vectors {
namespace {

using Kind = VectorOrigin::Kind;

Op on_all_lanes(Op shift) { return shift == Op::Shl ? Op::ShlAll : shift == Op::LShr ? Op::LShrAll : Op::AShrAll; }

NodeId shift_by_scalar(Lowering& lowering, Op shift, NodeId piece, NodeId count) {
  const Type type = lowering.type_of(piece);
  if (lowering[count].op == Op::Undef) return piece;
  if (lowering[count].op == Op::Const && (lowering[count].imm == 0 || lowering[count].unsigned_imm() >= type.bits()))
    return piece;
  return native(lowering, on_all_lanes(shift), type, {piece, lowering.resize(Op::ZExt, kI32, count)});
}

std::optional<i64> uniform_constant(Lowering& lowering, NodeId piece, unsigned lanes) {
  const NodeId value = uniform_lane(lowering, piece, lanes);
  return value ? lowering.constant_value(value) : std::nullopt;
}

// Shifts the whole piece by each different count, and takes from each result the lanes that wanted it.
NodeId shift_by_each(Lowering& lowering, Op shift, NodeId piece, Nodes counts) {
  const Type type = lowering.type_of(piece);
  NodeId result;
  for (auto count = counts.begin(); count != counts.end(); ++count) {
    const auto is_done = [&](NodeId other) { return std::find(counts.begin(), count, other) != count; };
    if (is_done(*count)) continue;
    const NodeId shifted = shift_by_scalar(lowering, shift, piece, *count);
    if (!shifted) return {};
    ByteMask mask = any_bytes();
    for (unsigned lane = 0; lane < counts.size(); ++lane)
      if (counts[lane] == *count || is_done(counts[lane]))
        set_lane(mask, type.bits() / 8, lane, counts[lane] == *count ? type.lanes() + lane : lane);
    result = result ? shuffle_bytes(lowering, type, result, shifted, mask) : shifted;
  }
  return result;
}

// Shifts by each power of two, in the lanes whose count has that bit.
NodeId shift_bit_by_bit(Lowering& lowering, Op shift, NodeId piece, NodeId counts) {
  const Type type = lowering.type_of(piece);
  for (unsigned step = 1; step < type.bits(); step *= 2) {
    const NodeId shifted = shift_all(lowering, shift, piece, step);
    if (!shifted) return {};
    const NodeId bit = lowering.constant(type, step);
    const NodeId wanted = compare_pieces(lowering, Op::Eq, lowering.binary(Op::And, counts, bit), bit);
    if (!wanted) return {};
    piece = blend(lowering, wanted, shifted, piece);
  }
  return piece;
}

NodeId powers_of_two(Lowering& lowering, Type type, NodeId exponents) {
  const NodeId one = lowering.constant(type.element(), 1);
  const std::span<NodeId> lanes = lowering.arena.copy(lanes_of(lowering, exponents));
  for (NodeId& lane : lanes) lane = lowering.binary(Op::Shl, one, lowering.binary(Op::And, lane, type.bits() - 1));
  return build_piece(lowering, type, lanes);
}

bool has_zero_upper_halves(Lowering& lowering, NodeId piece) {
  const Node node = maker_of(lowering, piece);
  const unsigned bytes = node.type.bits() / 8;
  const auto in_upper_halves = [&](auto is_zero) {
    for (unsigned byte = 0; byte < kPieceBytes; ++byte)
      if ((byte % bytes >= bytes / 2) != lowering.target.big_endian && !is_zero(byte)) return false;
    return true;
  };
  if (node.op == Op::ZExt || node.op == Op::ZExtLow || node.op == Op::ZExtUpper) return true;
  if (node.op == Op::LShrAll) return lowering.constant_value(node.arg[1]).value_or(0) >= 4 * bytes;
  if (const VectorOrigin* constant = origin_of(lowering, piece, Kind::Constant))
    return in_upper_halves([&](unsigned byte) { return constant->bytes[byte] == 0; });
  if (node.op == Op::And && is_constant(lowering, node.arg[1]))
    return std::ranges::all_of(pieces_of(lowering, node.arg[1]),
                               [&](NodeId mask) { return has_zero_upper_halves(lowering, mask); });
  const VectorOrigin* shuffled = origin_of(lowering, piece, Kind::Shuffle);
  return shuffled != nullptr && in_upper_halves([&](unsigned byte) { return shuffled->mask[byte] < 0; });
}

NodeId multiply_by_halves(Lowering& lowering, NodeId a, NodeId b) {
  const unsigned half = lowering.type_of(a).bits() / 2;
  NodeId cross;
  for (const auto& [high, low] : {std::pair(a, b), std::pair(b, a)}) {
    if (has_zero_upper_halves(lowering, high)) continue;
    const NodeId product = lowering.binary(Op::UMulHalves, shift_all(lowering, Op::LShr, high, half), low);
    cross = cross ? lowering.binary(Op::Add, cross, product) : product;
  }
  const NodeId product = lowering.binary(Op::UMulHalves, a, b);
  return cross ? lowering.binary(Op::Add, product, shift_all(lowering, Op::Shl, cross, half)) : product;
}

// By a shift, and perhaps an addition or a subtraction.
NodeId multiply_by_shifting(Lowering& lowering, NodeId piece, u64 factor, bool may_add) {
  const u64 mask = low_bits(lowering.type_of(piece).bits());
  if (factor == 2) return lowering.binary(Op::Add, piece, piece);
  for (const int extra : {0, 1, -1}) {
    const u64 power = (factor - extra) & mask;
    if (!std::has_single_bit(power) || (extra != 0 && !may_add)) continue;
    const NodeId shifted = shift_all(lowering, Op::Shl, piece, std::countr_zero(power));
    return extra == 0 || !shifted ? shifted : lowering.binary(extra > 0 ? Op::Add : Op::Sub, shifted, piece);
  }
  return {};
}

}  // namespace

NodeId shift_all(Lowering& lowering, Op shift, NodeId piece, unsigned count) {
  return shift_by_scalar(lowering, shift, piece, lowering.constant(kI32, count));
}

NodeId shift_piece(Lowering& lowering, Op shift, NodeId piece, NodeId counts, unsigned lanes) {
  constexpr unsigned kFewCounts = 4;
  const Type type = lowering.type_of(piece);
  if (const NodeId count = uniform_lane(lowering, counts, lanes))
    if (const NodeId shifted = shift_by_scalar(lowering, shift, piece, count)) return shifted;
  const bool by_constants = is_constant(lowering, counts);
  if (by_constants && shift == Op::Shl && type.bits() < 64)
    return multiply_pieces(lowering, piece, powers_of_two(lowering, type, counts), lanes);
  if (const NodeId shifted = native(lowering, shift, type, {piece, counts})) return shifted;
  if (by_constants || lanes <= kFewCounts) {
    const Nodes each = lanes_of(lowering, counts).first(lanes);
    const auto is_first = [&](const NodeId& count) { return &*std::ranges::find(each, count) == &count; };
    if (std::cmp_less_equal(std::ranges::count_if(each, is_first), kFewCounts))
      return shift_by_each(lowering, shift, piece, each);
  }
  return shift_bit_by_bit(lowering, shift, piece, counts);
}

NodeId multiply_pieces(Lowering& lowering, NodeId a, NodeId b, unsigned lanes) {
  const Type type = lowering.type_of(a);
  if (is_constant(lowering, a)) std::swap(a, b);
  const bool has_halves = lowering.supports(Op::UMulHalves, type), is_supported = lowering.supports(Op::Mul, type);
  if (const std::optional<i64> factor = uniform_constant(lowering, b, lanes))
    if (const NodeId product = multiply_by_shifting(lowering, a, *factor, !is_supported)) return product;
  if (has_halves && !is_supported) return multiply_by_halves(lowering, a, b);
  return native(lowering, Op::Mul, type, {a, b});
}

NodeId multiply_high_pieces(Lowering& lowering, Op op, NodeId a, NodeId b) {
  const Type type = lowering.type_of(a), wide = type.with_element(Type::integer(2 * type.bits()));
  if (const NodeId high = native(lowering, op, type, {a, b})) return high;
  if (!is_packed(lowering, wide)) return {};
  const Op extension = op == Op::SMulHigh ? Op::SExt : Op::ZExt;
  const NodeId wide_a = lowering.convert(extension, wide, a);
  const NodeId product = lowering.binary(Op::Mul, wide_a, lowering.convert(extension, wide, b));
  return lowering.convert(Op::Trunc, type, lowering.binary(Op::LShr, product, type.bits()));
}

// Padding is never divided by: the divisor is a constant, or the lanes go one by one.
NodeId divide_piece(Lowering& lowering, const Node& node, unsigned lanes) {
  const std::optional<i64> divisor = uniform_constant(lowering, node.arg[1], lanes);
  if (!divisor) return {};
  const u64 magnitude = node.op == Op::SDiv || node.op == Op::SRem ? (*divisor < 0 ? 0 - u64(*divisor) : *divisor)
                                                                   : *divisor & low_bits(node.type.bits());
  if (node.type.bits() == 64 && !std::has_single_bit(magnitude)) return {};
  return divide_by(lowering, node, *divisor & low_bits(node.type.bits()));
}

}  // namespace tessera::vectors
