// Operations that work lane by lane, done piece by piece.
#include <algorithm>

#include "analysis/fold.h"
#include "lower/vector/vector.h"

namespace tessera::vectors {
namespace {

// How an operand must fill a wider lane for the result's low bits to come out right; none if no way does.
std::optional<Op> extension_for(Op op, unsigned operand) {
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul: return Op::AnyExt;
    case Op::Shl: return operand == 0 ? Op::AnyExt : Op::ZExt;
    case Op::AShr: return operand == 0 ? Op::SExt : Op::ZExt;
    case Op::LShr:
    case Op::UDiv:
    case Op::URem:
    case Op::UMin:
    case Op::UMax:
    case Op::USubSat:
    case Op::Ctpop: return Op::ZExt;
    case Op::SDiv:
    case Op::SRem:
    case Op::SMin:
    case Op::SMax:
    case Op::Abs: return Op::SExt;
    default: return std::nullopt;
  }
}

bool is_bitwise(Op op) { return op == Op::And || op == Op::Or || op == Op::Xor; }

NodeId in_wider_lanes(Lowering& lowering, const Node& node, Type element) {
  const Type wide = node.type.with_element(element);
  const std::span<NodeId> args = lowering.arena.copy(lowering.args(node));
  for (unsigned index = 0; index < args.size(); ++index)
    args[index] = lowering.convert(*extension_for(node.op, index), wide, args[index]);
  return lowering.convert(Op::Trunc, node.type, lowering.make(node.op, wide, args));
}

NodeId sign_operation(Lowering& lowering, const Node& node) {
  const Type bits = node.type.as_integer();
  const i64 sign = sign_extend(u64{1} << (bits.bits() - 1), bits.bits());
  const auto operand = [&](unsigned index) { return lowering.convert(Op::Bitcast, bits, node.arg[index]); };
  NodeId result =
      node.op == Op::FNeg ? lowering.binary(Op::Xor, operand(0), sign) : lowering.binary(Op::And, operand(0), ~sign);
  if (node.op == Op::CopySign) result = lowering.binary(Op::Or, result, lowering.binary(Op::And, operand(1), sign));
  return lowering.convert(Op::Bitcast, node.type, result);
}

// A rotation by whole bytes, or a reversal of them; none if the operation is neither or no cheap shuffle does it.
NodeId permute_bytes(Lowering& lowering, const Node& node, unsigned lanes) {
  const unsigned bytes = node.type.bits() / 8;
  unsigned left = 0;
  if (node.op != Op::Bswap) {
    const NodeId count = uniform_lane(lowering, node.arg[1], lanes);
    if (!count || lowering[count].op != Op::Const || lowering[count].imm % 8 != 0) return {};
    left = lowering[count].unsigned_imm() / 8 % bytes;
    if ((node.op == Op::Rotl) != lowering.target.big_endian) left = bytes - left;
  }
  ByteMask mask = any_bytes();
  for (unsigned byte = 0; byte < lanes * bytes; ++byte)
    mask[byte] =
        static_cast<i8>(node.op == Op::Bswap ? byte ^ (bytes - 1) : byte / bytes * bytes + (byte + left) % bytes);
  const bool is_cheap = lowering.supports(Op::LookUpBytes, integer_piece(8)) || widest_unit(mask) > 1;
  return is_cheap || (node.op == Op::Bswap && bytes > 2) ? shuffle_bytes(lowering, node.type, node.arg[0], {}, mask)
                                                         : NodeId();
}

NodeId rotate(Lowering& lowering, const Node& node, unsigned lanes) {
  if (const NodeId permuted = permute_bytes(lowering, node, lanes)) return permuted;
  const NodeId value = node.arg[0];
  const NodeId uniform = node.op == Op::Bswap ? lowering.constant(kI16, 8) : uniform_lane(lowering, node.arg[1], lanes);
  const auto shifted = [&](Op shift, bool is_negated) {
    NodeId count = uniform ? uniform : node.arg[1];
    if (is_negated) count = lowering.binary(Op::Sub, lowering.constant(lowering.type_of(count), 0), count);
    count = lowering.binary(Op::And, count, node.type.bits() - 1);
    return lowering.binary(shift, value, uniform ? splat(lowering, node.type, count) : count);
  };
  const NodeId left = shifted(Op::Shl, node.op == Op::Rotr);
  return lowering.binary(Op::Or, left, shifted(Op::LShr, node.op != Op::Rotr));
}

// `node` is on pieces, of which only the first `lanes` matter.
NodeId operate_on_piece(Lowering& lowering, const Node& node, unsigned lanes) {
  switch (node.op) {
    case Op::Shl:
    case Op::LShr:
    case Op::AShr: return shift_piece(lowering, node.op, node.arg[0], node.arg[1], lanes);
    case Op::Mul: return multiply_pieces(lowering, node.arg[0], node.arg[1], lanes);
    case Op::UMulHigh:
    case Op::SMulHigh: return multiply_high_pieces(lowering, node.op, node.arg[0], node.arg[1]);
    case Op::UDiv:
    case Op::SDiv:
    case Op::URem:
    case Op::SRem: return divide_piece(lowering, node, lanes);
    default: break;
  }
  if (const NodeId result = native(lowering, node)) return result;
  if (node.op == Op::Rotl || node.op == Op::Rotr || node.op == Op::Bswap) return rotate(lowering, node, lanes);
  return expand_by_rules(lowering, node);
}

// Applies `operate` to corresponding pieces of the operands; none if it ever gives none.
template <class Operate>
NodeId piece_by_piece(Lowering& lowering, const Node& node, unsigned lane_bits, Operate operate) {
  Nodes operands[Node::kInline];
  for (unsigned index = 0; index < node.count; ++index)
    operands[index] = pieces_in(lowering, node.arg[index], lane_bits);
  const std::span<NodeId> results = lowering.arena.array<NodeId>(operands[0].size());
  Node part = node;
  part.type = lowering.type_of(operands[node.count - 1].front());
  for (unsigned piece = 0; piece < results.size(); ++piece) {
    for (unsigned index = 0; index < node.count; ++index) part.arg[index] = operands[index][piece];
    results[piece] = operate(part, std::min(part.type.lanes(), node.type.lanes() - piece * part.type.lanes()));
    if (!results[piece]) return {};
  }
  return from_pieces(lowering, node.type, results);
}

bool all_constant(Lowering& lowering, const Node& node) {
  return std::ranges::all_of(lowering.args(node), [&](NodeId arg) { return is_constant(lowering, arg); });
}

NodeId compare_either_way(Lowering& lowering, Op op, NodeId a, NodeId b, bool may_expand) {
  const Type type = lowering.type_of(a);
  for (const bool swap : {false, true}) {
    const Op tried = swap ? swapped_compare(op) : op;
    if (!may_expand && !lowering.supports(tried, type.as_integer(), type)) continue;
    if (const NodeId mask = native(lowering, tried, type.as_integer(), {swap ? b : a, swap ? a : b})) return mask;
  }
  return {};
}

}  // namespace

NodeId lower_lanewise(Lowering& lowering, const Node& node) {
  const Type piece = piece_type(lowering, node.type);
  const auto has_result_type = [&](NodeId arg) { return lowering.type_of(arg) == node.type; };
  if (piece.is_void() || !lowering.type_of(node.arg[node.count - 1]).is_vector()) return {};
  if (!std::ranges::all_of(lowering.args(node), has_result_type))
    return is_dense(lowering, lowering.type_of(node.arg[0])) ? expand_by_rules(lowering, node) : NodeId();
  if (node.type.is_integer() && all_constant(lowering, node)) return {};
  if (is_bitwise(node.op))
    return piece_by_piece(lowering, node, common_lane_bits(lowering, node.arg[0], node.arg[1]),
                          [&](const Node& part, unsigned) {
                            return native(lowering, part.op, part.type, {part.arg[0], part.arg[1]});
                          });
  if (piece.element() == node.type.element())
    if (const NodeId result = piece_by_piece(lowering, node, piece.bits(), [&](const Node& part, unsigned lanes) {
          return operate_on_piece(lowering, part, lanes);
        }))
      return result;
  if (node.op == Op::FNeg || node.op == Op::FAbs || node.op == Op::CopySign) return sign_operation(lowering, node);
  if (piece.bits() != node.type.bits() && extension_for(node.op, 0))
    return in_wider_lanes(lowering, node, piece.element());
  return {};
}

NodeId compare_pieces(Lowering& lowering, Op op, NodeId a, NodeId b) {
  for (const bool may_expand : {false, true}) {
    if (const NodeId mask = compare_either_way(lowering, op, a, b, may_expand)) return mask;
    if (const NodeId opposite = compare_either_way(lowering, inverse_compare(op), a, b, may_expand))
      return lowering.binary(Op::Xor, opposite, -1);
  }
  return {};
}

NodeId lower_compare(Lowering& lowering, const Node& node) {
  const Type type = lowering.type_of(node.arg[0]), piece = piece_type(lowering, type);
  if (piece.is_void() || piece.kind() != type.kind()) return {};
  if (piece.bits() != type.bits()) {
    const Op extension = node.op >= Op::Sgt ? Op::SExt : Op::ZExt;
    const NodeId a = lowering.convert(extension, type.with_element(piece.element()), node.arg[0]);
    return lowering.compare(node.op, a, lowering.convert(extension, lowering.type_of(a), node.arg[1]));
  }
  return piece_by_piece(lowering, node, piece.bits(), [&](const Node& part, unsigned) {
    return compare_pieces(lowering, part.op, part.arg[0], part.arg[1]);
  });
}

NodeId lower_select(Lowering& lowering, const Node& node) {
  if (!lowering.type_of(node.arg[0]).is_vector())
    return only_if(lowering, node.arg[0], node.arg[2], [&] { return node.arg[1]; });
  if (!is_packed(lowering, node.type)) return {};
  const unsigned lane_bits = common_lane_bits(lowering, node.arg[1], node.arg[2]);
  return piece_by_piece(lowering, node, lane_bits, [&](const Node& part, unsigned) {
    return blend(lowering, part.arg[0], part.arg[1], part.arg[2]);
  });
}

}  // namespace tessera::vectors
