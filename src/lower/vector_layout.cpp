// How a vector type is held: see vector.h.
#include <algorithm>

#include "lower/vector.h"

namespace tessera {
namespace vectors {
namespace {

constexpr unsigned kWidestLane = 64;

unsigned lane_bits_of(Lowering& lowering, NodeId value) {
  return lowering.type_of(pieces_of(lowering, value).front()).bits();
}

}  // namespace

Type piece_type(const Lowering& lowering, Type type) {
  if (type.lanes() < 2 || type.bits() > kWidestLane) return kVoid;
  if (type.total_bits() == kPieceBits && lowering.is_legal(type)) return type;
  if (type.is_float() && lowering.is_legal(piece_of(type.element()))) return piece_of(type.element());
  const unsigned wanted = is_mask(type) ? kPieceBits / std::bit_ceil(type.lanes()) : std::bit_ceil(type.bits());
  const Type piece = integer_piece(std::max(wanted, 8U));
  return lowering.is_legal(piece) ? piece : kVoid;
}

Nodes pieces_of(Lowering& lowering, NodeId value) {
  const Node node = lowering[value];
  if (node.op == Op::Parts) return lowering.graph.args(value);
  const Type piece = piece_type(lowering, node.type);
  if (piece == node.type) return lowering.arena.array(1, value);
  TESSERA_CHECK(node.op == Op::Undef);
  if (piece.is_void()) return lowering.arena.array(node.type.lanes(), lowering.undef(node.type.element()));
  // Even an undefined mask has whole lanes, so that a select gives one of its operands.
  return lowering.arena.array(piece_count(node.type.lanes(), piece),
                              is_mask(node.type) ? constant_piece(lowering, piece, {}) : lowering.undef(piece));
}

Nodes mask_pieces(Lowering& lowering, NodeId mask, unsigned lane_bits) {
  const unsigned lanes = lowering.type_of(mask).lanes();
  if (!is_packed(lowering, lowering.type_of(mask)) ||
      (lane_bits_of(lowering, mask) != lane_bits && is_constant(lowering, mask))) {
    const std::span<NodeId> wide = lowering.arena.copy(lanes_of(lowering, mask));
    const Type element = Type::integer(lane_bits);
    for (NodeId& lane : wide) lane = lowering.convert(Op::SExt, element, lane);
    return pieces_of(lowering, build_vector(lowering, element.with_lanes(lanes), wide));
  }
  return resize_mask_pieces(lowering, pieces_of(lowering, mask), lanes, lane_bits);
}

unsigned common_lane_bits(Lowering& lowering, NodeId a, NodeId b) {
  const unsigned in_a = lane_bits_of(lowering, a), in_b = lane_bits_of(lowering, b);
  if (in_a == in_b || is_constant(lowering, b)) return in_a;
  return is_constant(lowering, a) ? in_b : std::min(in_a, in_b);
}

Nodes pieces_in(Lowering& lowering, NodeId value, unsigned lane_bits) {
  return is_mask(lowering.type_of(value)) ? mask_pieces(lowering, value, lane_bits) : pieces_of(lowering, value);
}

NodeId from_pieces(Lowering& lowering, Type type, Nodes pieces) {
  return lowering.type_of(pieces.front()) == type ? pieces.front() : lowering.append(Op::Parts, type, pieces);
}

bool is_constant(Lowering& lowering, NodeId value) {
  return std::ranges::all_of(pieces_of(lowering, value), [&](NodeId piece) {
    return lowering[piece].op == Op::Undef || lowering[piece].op == Op::Const ||
           origin_of(lowering, piece, VectorOrigin::Kind::Constant) != nullptr;
  });
}

}  // namespace vectors

void vector_leaf_types(Lowering& lowering, Type type, Vec<Type>& out) {
  const Type piece = vectors::piece_type(lowering, type);
  if (!piece.is_void()) return out.resize(out.size() + vectors::piece_count(type.lanes(), piece), piece);
  for (unsigned lane = 0; lane < type.lanes(); ++lane) leaf_types(lowering, type.element(), out);
}

void split_vector_into_leaves(Lowering& lowering, NodeId value, Vec<NodeId>& out) {
  const Type piece = vectors::piece_type(lowering, lowering.type_of(value));
  if (!piece.is_void()) return out.append(vectors::pieces_in(lowering, value, piece.bits()));
  for (const NodeId lane : vectors::pieces_of(lowering, value)) split_into_leaves(lowering, lane, out);
}

NodeId join_vector_leaves(Lowering& lowering, Type type, Nodes& leaves) {
  const Type piece = vectors::piece_type(lowering, type);
  if (piece.is_void()) {
    const std::span<NodeId> lanes = lowering.arena.array<NodeId>(type.lanes());
    for (NodeId& lane : lanes) lane = join_leaves(lowering, type.element(), leaves);
    return vectors::from_pieces(lowering, type, lanes);
  }
  const Nodes pieces = leaves.first(vectors::piece_count(type.lanes(), piece));
  leaves = leaves.subspan(pieces.size());
  return vectors::from_pieces(lowering, type, pieces);
}

}  // namespace tessera
