// How a vector type is held: see vector.h.
#include <algorithm>

#include "lower/vector/vector.h"

namespace tessera {
namespace vectors {
namespace {

constexpr unsigned kWidestLane = 64;

unsigned lane_bits_of(Lowering& lowering, NodeId value) {
  return lowering.type_of(pieces_of(lowering, value).front()).bits();
}

// How many of a value's leaves are pairs. They come first.
unsigned pair_count(const Lowering& lowering, Type type, Type piece) {
  return has_pairs(lowering, piece) ? piece_count(type.lanes(), piece) / 2 : 0;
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
  if (node.op == Op::Parts) return lowering.args(value);
  const Type piece = piece_type(lowering, node.type);
  if (piece == node.type) return lowering.arena.array(1, value);
  if (lowering.is_legal(node.type)) return halves_of(lowering, value);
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
  const Type piece = lowering.type_of(pieces.front());
  if (piece == type) return pieces.front();
  if (pieces.size() > 1 && has_pairs(lowering, piece)) {
    if (type == pair_of(piece)) return join_halves(lowering, pieces[0], pieces[1]);
    if (lowering.info.optimise) pieces = fuse_neighbours(lowering, pieces);
  }
  return lowering.append(Op::Parts, type, pieces);
}

bool is_constant(Lowering& lowering, NodeId value) {
  return std::ranges::all_of(pieces_of(lowering, value), [&](NodeId piece) {
    return lowering[piece].op == Op::Undef || lowering[piece].op == Op::Const ||
           origin_of(lowering, piece, VectorOrigin::Kind::Constant) != nullptr;
  });
}

std::optional<i64> uniform_constant(Lowering& lowering, NodeId vector) {
  if (!is_constant(lowering, vector)) return std::nullopt;
  const Nodes lanes = lanes_of(lowering, vector);
  return std::ranges::count(lanes, lanes.front()) == std::ssize(lanes) ? lowering.constant_value(lanes.front())
                                                                       : std::nullopt;
}

}  // namespace vectors

void vector_leaf_types(Lowering& lowering, Type type, Vec<Type>& out) {
  const Type piece = vectors::piece_type(lowering, type);
  if (piece.is_void()) {
    for (unsigned lane = 0; lane < type.lanes(); ++lane) leaf_types(lowering, type.element(), out);
    return;
  }
  const unsigned count = vectors::piece_count(type.lanes(), piece), pairs = vectors::pair_count(lowering, type, piece);
  out.resize(out.size() + pairs, vectors::pair_of(piece));
  out.resize(out.size() + count - 2 * pairs, piece);
}

void split_vector_into_leaves(Lowering& lowering, NodeId value, Vec<NodeId>& out) {
  const Type piece = vectors::piece_type(lowering, lowering.type_of(value));
  if (piece.is_void()) {
    for (const NodeId lane : vectors::pieces_of(lowering, value)) split_into_leaves(lowering, lane, out);
    return;
  }
  Nodes pieces = vectors::pieces_in(lowering, value, piece.bits());
  for (unsigned left = vectors::pair_count(lowering, lowering.type_of(value), piece); left != 0; --left) {
    out.push_back(vectors::join_halves(lowering, pieces[0], pieces[1]));
    pieces = pieces.subspan(2);
  }
  out.append(pieces);
}

NodeId join_vector_leaves(Lowering& lowering, Type type, Nodes& leaves) {
  const Type piece = vectors::piece_type(lowering, type);
  if (piece.is_void()) {
    const std::span<NodeId> lanes = lowering.arena.array<NodeId>(type.lanes());
    for (NodeId& lane : lanes) lane = join_leaves(lowering, type.element(), leaves);
    return vectors::from_pieces(lowering, type, lanes);
  }
  Vec<NodeId> pieces(lowering.arena);
  for (; pieces.size() < vectors::piece_count(type.lanes(), piece); leaves = leaves.subspan(1))
    pieces.append(vectors::pieces_of(lowering, leaves.front()));
  return vectors::from_pieces(lowering, type, pieces);
}

}  // namespace tessera
