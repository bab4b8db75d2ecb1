// Operations that move lanes, on vectors of any type.
#include <algorithm>

#include "lower/vector/vector.h"

namespace tessera::vectors {
namespace {

// An element as a lane of a piece holds it, and back.
NodeId into_lane(Lowering& lowering, Type lane, NodeId element) {
  const Type type = lowering.type_of(element);
  if (lowering[element].op == Op::Undef) return type == kI1 ? lowering.constant(lane, 0) : lowering.undef(lane);
  return lowering.convert(type.is_float() ? Op::Bitcast : type == kI1 ? Op::SExt : Op::AnyExt, lane, element);
}

NodeId out_of_lane(Lowering& lowering, Type element, NodeId lane) {
  if (lowering[lane].op == Op::Undef) return lowering.undef(element);
  return lowering.convert(element.is_float() ? Op::Bitcast : Op::Trunc, element, lane);
}

// A copy of a vector in a frame slot, with each lane at an address of its own.
class Spilled {
 public:
  Spilled(Lowering& lowering, NodeId vector)
      : lowering_(lowering), type_(lowering.type_of(vector)), pieces_(pieces_of(lowering, vector)) {
    piece_ = lowering.type_of(pieces_.front());
    stride_ = std::bit_ceil(piece_.store_bytes());
    access_ = Access::aligned(std::min(stride_, kPieceBytes));
    slot_ = lowering.temporary(u64{stride_} * pieces_.size(), access_.align());
    for (unsigned index = 0; index < pieces_.size(); ++index) lowering.store(pieces_[index], address(index), access_);
  }

  NodeId read(NodeId index) {
    const NodeId lane = lowering_.load(piece_.element(), lane_address(index), access_.at_offset(lane_stride()));
    return out_of_lane(lowering_, type_.element(), lane);
  }

  NodeId with_lane(NodeId index, NodeId value) {
    const NodeId lane = lane_address(index);
    lowering_.store(into_lane(lowering_, piece_.element(), value), lane, access_.at_offset(lane_stride()));
    const std::span<NodeId> pieces = lowering_.arena.array<NodeId>(pieces_.size());
    for (unsigned piece = 0; piece < pieces.size(); ++piece)
      pieces[piece] = lowering_.load(piece_, address(piece), access_);
    return from_pieces(lowering_, type_, pieces);
  }

 private:
  unsigned lane_stride() const { return piece_.is_vector() ? piece_.bits() / 8 : stride_; }
  NodeId address(unsigned piece) { return lowering_.offset(slot_, i64{stride_} * piece); }

  // An index past the end gives poison, but must not reach outside the slot.
  NodeId lane_address(NodeId index) {
    const unsigned lanes = type_.lanes();
    const NodeId wide = lowering_.resize(Op::ZExt, lowering_.target.pointer, index);
    const NodeId inside = lowering_.binary(std::has_single_bit(lanes) ? Op::And : Op::UMin, wide, lanes - 1);
    return lowering_.binary(Op::Add, slot_, lowering_.binary(Op::Shl, inside, std::countr_zero(lane_stride())));
  }

  Lowering& lowering_;
  Type type_;
  Nodes pieces_;
  Type piece_;
  unsigned stride_;
  Access access_;
  NodeId slot_;
};

struct LaneSource {
  NodeId piece;  // none for an undefined lane
  unsigned lane = 0;
};

// The scalar that all of these lanes are known to be.
NodeId common_scalar(Lowering& lowering, std::span<const LaneSource> sources) {
  NodeId common;
  for (const LaneSource& source : sources) {
    if (!source.piece) continue;
    const NodeId value = known_lane(lowering, source.piece, source.lane);
    if (!value || (common && value != common)) return {};
    common = value;
  }
  return common;
}

// A piece from lanes of any number of others: two at first, then one more at a time.
NodeId gather(Lowering& lowering, Type type, std::span<LaneSource> sources) {
  if (const NodeId scalar = common_scalar(lowering, sources)) {
    const std::span<NodeId> lanes = lowering.arena.array(sources.size(), scalar);
    return build_piece(lowering, type, lanes);
  }
  for (;;) {
    NodeId chosen[2];
    ByteMask mask = any_bytes();
    bool is_complete = true;
    for (unsigned lane = 0; lane < sources.size(); ++lane) {
      const auto [piece, source_lane] = sources[lane];
      if (!piece) continue;
      const unsigned index = !chosen[0] || chosen[0] == piece ? 0 : 1;
      if (chosen[index] && chosen[index] != piece) {
        is_complete = false;
        continue;
      }
      chosen[index] = piece;
      set_lane(mask, type.bits() / 8, lane, index * type.lanes() + source_lane);
    }
    const NodeId result = shuffle_bytes(lowering, type, chosen[0], chosen[1], mask);
    if (is_complete) return result;
    for (unsigned lane = 0; lane < sources.size(); ++lane)
      if (mask[lane * type.bits() / 8] != kAnyByte) sources[lane] = {result, lane};
  }
}

NodeId shuffle_scalars(Lowering& lowering, Type type, NodeId a, NodeId b, std::span<const i32> mask) {
  const i32 count = static_cast<i32>(lowering.type_of(a).lanes());
  const std::span<NodeId> lanes = lowering.arena.array(mask.size(), lowering.undef(type.element()));
  for (unsigned lane = 0; lane < mask.size(); ++lane)
    if (mask[lane] >= 0) lanes[lane] = lane_of(lowering, mask[lane] < count ? a : b, mask[lane] % count);
  return build_vector(lowering, type, lanes);
}

std::optional<u64> constant_index(const Lowering& lowering, NodeId index) {
  return lowering[index].op == Op::Const ? std::optional(lowering[index].unsigned_imm()) : std::nullopt;
}

}  // namespace

NodeId lane_of(Lowering& lowering, NodeId vector, unsigned lane) {
  const Type type = lowering.type_of(vector);
  if (lowering[vector].op == Op::Undef) return lowering.undef(type.element());
  const Nodes pieces = pieces_of(lowering, vector);
  const unsigned per_piece = lowering.type_of(pieces.front()).lanes();
  if (per_piece == 0) return pieces[lane];
  return out_of_lane(lowering, type.element(),
                     extract_from_piece(lowering, pieces[lane / per_piece], lane % per_piece));
}

bool is_undefined_lane(Lowering& lowering, NodeId vector, unsigned lane) {
  const Nodes pieces = pieces_of(lowering, vector);
  const Type type = lowering.type_of(pieces.front());
  if (!type.is_vector()) return lowering[pieces[lane]].op == Op::Undef;
  const NodeId piece = pieces[lane / type.lanes()];
  if (const NodeId known = known_lane(lowering, piece, lane % type.lanes())) return lowering[known].op == Op::Undef;
  const VectorOrigin* origin = origin_of(lowering, piece, VectorOrigin::Kind::Shuffle);
  const unsigned bytes = type.bits() / 8, first = lane % type.lanes() * bytes;
  return origin != nullptr && std::ranges::count(std::span(origin->mask).subspan(first, bytes), kAnyByte) == bytes;
}

Nodes lanes_of(Lowering& lowering, NodeId vector) {
  const std::span<NodeId> lanes = lowering.arena.array<NodeId>(lowering.type_of(vector).lanes());
  for (unsigned lane = 0; lane < lanes.size(); ++lane) lanes[lane] = lane_of(lowering, vector, lane);
  return lanes;
}

NodeId build_vector(Lowering& lowering, Type type, Nodes elements) {
  const Type piece = piece_type(lowering, type);
  if (piece.is_void()) return from_pieces(lowering, type, elements);
  const std::span<NodeId> lanes = lowering.arena.copy(elements);
  for (NodeId& lane : lanes) lane = into_lane(lowering, piece.element(), lane);
  Vec<NodeId> pieces(lowering.arena);
  for (size_t first = 0; first < lanes.size(); first += piece.lanes())
    pieces.push_back(
        build_piece(lowering, piece, lanes.subspan(first, std::min<size_t>(piece.lanes(), lanes.size() - first))));
  return from_pieces(lowering, type, pieces);
}

NodeId splat(Lowering& lowering, Type type, NodeId value) {
  const Type piece = piece_type(lowering, type);
  if (piece.is_void()) return from_pieces(lowering, type, lowering.arena.array(type.lanes(), value));
  const Nodes lanes =
      lowering.arena.array(std::min(type.lanes(), piece.lanes()), into_lane(lowering, piece.element(), value));
  return from_pieces(lowering, type,
                     lowering.arena.array(piece_count(type.lanes(), piece), build_piece(lowering, piece, lanes)));
}

NodeId extract_lane(Lowering& lowering, NodeId vector, NodeId index) {
  const Type type = lowering.type_of(vector);
  const std::optional<u64> lane = type.lanes() == 1 ? 0 : constant_index(lowering, index);
  if (!lane) return Spilled(lowering, vector).read(index);
  return *lane < type.lanes() ? lane_of(lowering, vector, *lane) : lowering.undef(type.element());
}

NodeId insert_lane(Lowering& lowering, NodeId vector, NodeId value, NodeId index) {
  const Type type = lowering.type_of(vector);
  const std::optional<u64> lane = type.lanes() == 1 ? 0 : constant_index(lowering, index);
  if (!lane) return Spilled(lowering, vector).with_lane(index, value);
  if (*lane >= type.lanes()) return vector;
  const std::span<NodeId> pieces = lowering.arena.copy(pieces_of(lowering, vector));
  const Type piece = lowering.type_of(pieces.front());
  if (piece.is_vector()) {
    NodeId& changed = pieces[*lane / piece.lanes()];
    changed = insert_into_piece(lowering, changed, into_lane(lowering, piece.element(), value), *lane % piece.lanes());
  } else {
    pieces[*lane] = value;
  }
  return from_pieces(lowering, type, pieces);
}

NodeId shuffle(Lowering& lowering, NodeId a, NodeId b, std::span<const i32> mask) {
  const Type from = lowering.type_of(a), type = from.with_lanes(mask.size());
  if (!b) b = lowering.undef(from);
  if (!is_packed(lowering, from) || !is_packed(lowering, type)) return shuffle_scalars(lowering, type, a, b, mask);
  if (const NodeId member = load_member(lowering, a, mask)) return member;
  const unsigned lane_bits = common_lane_bits(lowering, a, b);
  const Nodes operands[] = {pieces_in(lowering, a, lane_bits), pieces_in(lowering, b, lane_bits)};
  const Type piece = lowering.type_of(operands[0].front());
  Vec<NodeId> pieces(lowering.arena);
  for (size_t first = 0; first < mask.size(); first += piece.lanes()) {
    std::array<LaneSource, kPieceBytes> sources;
    const size_t count = std::min<size_t>(piece.lanes(), mask.size() - first);
    for (unsigned lane = 0; lane < count; ++lane) {
      // The lanes of a mask stay whole even where they are undefined.
      const i32 source = is_mask(type) ? std::max(mask[first + lane], 0) : mask[first + lane];
      if (source < 0) continue;
      const unsigned in_operand = source % from.lanes();
      const NodeId holder = operands[source / from.lanes()][in_operand / piece.lanes()];
      if (lowering[holder].op != Op::Undef) sources[lane] = {holder, in_operand % piece.lanes()};
    }
    pieces.push_back(gather(lowering, piece, std::span(sources).first(count)));
  }
  return remember_members(lowering, from_pieces(lowering, type, pieces), a, b, mask);
}

NodeId keep_first_lane(Lowering& lowering, NodeId vector) {
  const Type type = lowering.type_of(vector);
  if (!is_dense(lowering, type) || type.total_bits() > kPieceBits || is_constant(lowering, vector)) return vector;
  const NodeId piece = pieces_of(lowering, vector).front();
  const Type held = lowering.type_of(piece);
  const std::span<NodeId> lanes = lowering.arena.array(held.lanes(), lowering.undef(held.element()));
  lanes[0] = known_lane(lowering, piece, 0);
  const NodeId marked = with_origin(lowering, piece, {.kind = VectorOrigin::Kind::Lanes, .lanes = lanes});
  return from_pieces(lowering, type, {&marked, 1});
}

NodeId slice(Lowering& lowering, NodeId vector, unsigned first, unsigned count) {
  return shuffle_by(lowering, vector, {}, count, [&](unsigned lane) { return first + lane; });
}

NodeId scalarise(Lowering& lowering, const Node& node) {
  const Nodes operands = lowering.arena.copy(lowering.args(node));
  const std::span<NodeId> args = lowering.arena.copy(operands);
  const std::span<NodeId> lanes = lowering.arena.array<NodeId>(node.type.lanes());
  // A legal compare fills its lanes.
  const Type element = node.type.element(), computed = is_compare(node.op) ? kI1 : element;
  for (unsigned lane = 0; lane < lanes.size(); ++lane) {
    for (unsigned index = 0; index < args.size(); ++index)
      if (lowering.type_of(operands[index]).is_vector()) args[index] = lane_of(lowering, operands[index], lane);
    const NodeId result = lowering.make(node.op, computed, args, node.imm, node.flags & kPoisonFlags);
    lanes[lane] = lowering.convert(Op::SExt, element, result);
  }
  return build_vector(lowering, node.type, lanes);
}

}  // namespace tessera::vectors
