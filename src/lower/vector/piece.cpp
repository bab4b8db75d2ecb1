// Legal vectors: their constants, what is known of their lanes, and the ways between them and scalars.
//
// A target offers `extract_lane` and `insert_lane` at constant indices through `expand` rules, for whichever lanes
// it can. The first lane (inserted into an undefined vector) is enough: shuffles do the rest. Failing that, memory
// does.
#include <algorithm>

#include "lower/vector/caches.h"
#include "lower/vector/vector.h"

namespace tessera::vectors {
namespace {

using Kind = VectorOrigin::Kind;

constexpr unsigned kMaxShufflesFollowed = 4;

bool is_undef(const Lowering& lowering, NodeId value) { return lowering[value].op == Op::Undef; }

const VectorOrigin* own_origin(const Lowering& lowering, NodeId value) { return lowering.vector_caches.origin(value); }

// Where the byte of a lane with this significance lies in a piece.
unsigned byte_position(const Lowering& lowering, Type type, unsigned lane, unsigned significance) {
  const unsigned bytes = type.bits() / 8;
  return lane * bytes + (lowering.target.big_endian ? bytes - 1 - significance : significance);
}

// The constants among `lanes`. Any other lane repeats the first constant, so that a splat stays one.
NodeId constant_lanes(Lowering& lowering, Type type, Nodes lanes) {
  const auto first = std::ranges::find(lanes, Op::Const, [&](NodeId lane) { return lowering[lane].op; });
  PieceBytes bytes;
  for (unsigned lane = 0; lane < type.lanes(); ++lane) {
    const u64 value = lowering.constant_value(lanes[lane]).value_or(lowering[*first].imm);
    for (unsigned byte = 0; byte < type.bits() / 8; ++byte)
      bytes[byte_position(lowering, type, lane, byte)] = value >> 8 * byte;
  }
  return constant_piece(lowering, type, bytes);
}

NodeId native_insert(Lowering& lowering, NodeId piece, NodeId value, unsigned lane) {
  return native(lowering, Op::InsertLane, lowering.type_of(piece),
                {piece, value, lowering.constant(lowering.target.pointer, lane)});
}

NodeId native_extract(Lowering& lowering, NodeId piece, unsigned lane) {
  return native(lowering, Op::ExtractLane, lowering.type_of(piece).element(),
                {piece, lowering.constant(lowering.target.pointer, lane)});
}

constexpr Access kPieceAccess = {.align_log2 = std::countr_zero(kPieceBytes)};

NodeId spill(Lowering& lowering, NodeId piece) {
  const NodeId slot = lowering.temporary(kPieceBytes, kPieceBytes);
  if (!is_undef(lowering, piece)) lowering.store(piece, slot, kPieceAccess);
  return slot;
}

NodeId insert_through_memory(Lowering& lowering, NodeId piece, NodeId value, unsigned lane) {
  const Type type = lowering.type_of(piece);
  const unsigned offset = lane * type.bits() / 8;
  const NodeId slot = spill(lowering, piece);
  lowering.store(value, lowering.offset(slot, offset), kPieceAccess.at_offset(offset));
  return lowering.load(type, slot, kPieceAccess);
}

NodeId in_first_lane(Lowering& lowering, Type type, NodeId value) {
  const NodeId undef = lowering.undef(type);
  const NodeId inserted = native_insert(lowering, undef, value, 0);
  return inserted ? inserted : insert_through_memory(lowering, undef, value, 0);
}

// `piece` with the lanes of `other` that `source_of` names; a negative one keeps the lane.
template <class Source>
ByteMask replacing_lanes(Type type, Source source_of) {
  ByteMask mask;
  for (unsigned lane = 0; lane < type.lanes(); ++lane) {
    const int source = source_of(lane);
    set_lane(mask, type.bits() / 8, lane, source < 0 ? lane : type.lanes() + source);
  }
  return mask;
}

// A piece whose first lanes are `lanes`, by joining halves.
NodeId build_by_halves(Lowering& lowering, Type type, Nodes lanes) {
  if (std::ranges::all_of(lanes,
                          [&](NodeId lane) { return lowering[lane].op == Op::Const || is_undef(lowering, lane); }))
    return build_piece(lowering, type, lanes);
  if (lanes.size() == 1) return in_first_lane(lowering, type, lanes[0]);
  const unsigned half = lanes.size() / 2;
  const NodeId first = build_by_halves(lowering, type, lanes.first(half));
  const NodeId second = build_by_halves(lowering, type, lanes.last(half));
  ByteMask mask = any_bytes();
  const unsigned half_bytes = half * type.bits() / 8;
  set_lane(mask, half_bytes, 0, 0);
  set_lane(mask, half_bytes, 1, kPieceBytes / half_bytes);
  return shuffle_bytes(lowering, type, first, second, mask);
}

// None unless the target can insert into every lane.
NodeId build_by_inserting(Lowering& lowering, Type type, Nodes lanes, bool has_constants) {
  NodeId piece = has_constants ? constant_lanes(lowering, type, lanes) : lowering.undef(type);
  for (unsigned lane = 0; lane < lanes.size() && piece; ++lane)
    if (lowering[lanes[lane]].op != Op::Const && !is_undef(lowering, lanes[lane]))
      piece = native_insert(lowering, piece, lanes[lane], lane);
  return piece;
}

// Joins bytes in pairs as scalars, for a target that can insert those; none on any other.
NodeId build_from_byte_pairs(Lowering& lowering, Nodes bytes) {
  const Type words = integer_piece(16);
  const unsigned low = lowering.target.big_endian ? 1 : 0;
  NodeId piece = lowering.undef(words);
  for (unsigned word = 0; word < words.lanes() && piece; ++word) {
    const NodeId low_byte = bytes[2 * word + low], high_byte = bytes[2 * word + 1 - low];
    if (is_undef(lowering, low_byte) && is_undef(lowering, high_byte)) continue;
    const NodeId high = lowering.binary(Op::Shl, lowering.convert(Op::AnyExt, kI32, high_byte), 8);
    const NodeId pair = lowering.binary(Op::Or, high, lowering.convert(Op::ZExt, kI32, low_byte));
    piece = native_insert(lowering, piece, lowering.convert(Op::Trunc, kI16, pair), word);
  }
  return piece ? cast_piece(lowering, integer_piece(8), piece) : piece;
}

// One value in any number of lanes, and perhaps constants in the others.
NodeId build_from_one_value(Lowering& lowering, Type type, Nodes lanes, NodeId value, bool has_constants) {
  if (!has_constants && std::ranges::count(lanes, value) > 1 && lowering.supports(Op::Replicate, type, type.element()))
    return lowering.make(Op::Replicate, type, {value});
  ByteMask mask = any_bytes();
  for (unsigned lane = 0; lane < lanes.size(); ++lane)
    if (!is_undef(lowering, lanes[lane]))
      set_lane(mask, type.bits() / 8, lane, lanes[lane] == value ? 0 : type.lanes() + lane);
  const NodeId constants = has_constants ? constant_lanes(lowering, type, lanes) : NodeId();
  return shuffle_bytes(lowering, type, in_first_lane(lowering, type, value), constants, mask);
}

// None unless the piece comes straight from memory that still holds it.
NodeId load_lane(Lowering& lowering, NodeId piece, unsigned lane) {
  const Type element = lowering.type_of(piece).element();
  while (lowering[piece].op == Op::Bitcast) piece = lowering[piece].arg[0];
  if (!lowering.info.optimise || !lowering.is_current_load(piece)) return {};
  const Node load = lowering[piece];
  const unsigned offset = lane * element.store_bytes();
  return lowering.load(element, lowering.offset(load.arg[0], offset), load.access().at_offset(offset));
}

NodeId extract(Lowering& lowering, NodeId piece, unsigned lane) {
  if (const NodeId loaded = load_lane(lowering, piece, lane)) return loaded;
  if (const NodeId extracted = native_extract(lowering, piece, lane)) return extracted;
  const Type type = lowering.type_of(piece);
  ByteMask mask = any_bytes();
  set_lane(mask, type.bits() / 8, 0, lane);
  if (const NodeId moved = shuffle_cheaply(lowering, type, piece, {}, mask))
    if (const NodeId extracted = native_extract(lowering, moved, 0)) return extracted;
  const unsigned offset = lane * type.bits() / 8;
  return lowering.load(type.element(), lowering.offset(spill(lowering, piece), offset), kPieceAccess.at_offset(offset));
}

// The instruction that makes a constant with no load; none if there is none.
NodeId immediate_piece(Lowering& lowering, Type type, const PieceBytes& bytes) {
  constexpr unsigned kHalf = kPieceBytes / 2;
  if (!std::equal(bytes.begin() + kHalf, bytes.end(), bytes.begin())) return {};
  u64 bits = 0;
  for (unsigned byte = 0; byte < kHalf; ++byte) bits |= u64{bytes[byte_position(lowering, kI64, 0, byte)]} << 8 * byte;
  const Op idiom = bits == 0 ? Op::ZeroVector : Op::OnesVector;
  if (bits + 1 <= 1 && lowering.supports(idiom, type, kVoid)) return lowering.make(idiom, type, {});
  return native(lowering, Op::RepeatBits, type, {lowering.constant(kI64, static_cast<i64>(bits))});
}

struct Place {
  NodeId piece;
  unsigned lane;
};

// Where a lane was before it was shuffled.
Place before_shuffles(const Lowering& lowering, Place place, unsigned lane_bytes) {
  for (unsigned step = 0; step < kMaxShufflesFollowed; ++step) {
    const VectorOrigin* origin = origin_of(lowering, place.piece, Kind::Shuffle);
    if (origin == nullptr) break;
    const int first = origin->mask[place.lane * lane_bytes];
    if (first < 0 || first % lane_bytes != 0) break;
    for (unsigned byte = 1; byte < lane_bytes; ++byte)
      if (origin->mask[place.lane * lane_bytes + byte] != first + static_cast<int>(byte)) return place;
    place = {origin->sources[first / kPieceBytes], first % kPieceBytes / lane_bytes};
  }
  return place;
}

}  // namespace

NodeId native(Lowering& lowering, const Node& node) {
  const Nodes args = lowering.args(node);
  if (lowering.supports(node.op, node.type, lowering.type_of(args.front())))
    return lowering.make(node.op, node.type, args, node.imm, node.flags & kPoisonFlags);
  return lowering.target.expand(lowering, node);
}

NodeId native(Lowering& lowering, Op op, Type type, std::initializer_list<NodeId> args) {
  return native(lowering, lowering.draft(op, type, {args.begin(), args.size()}));
}

void set_origin(Lowering& lowering, NodeId value, const VectorOrigin& origin) {
  lowering.vector_caches.set_origin(value, lowering.arena.array(1, origin).data());
}

NodeId with_origin(Lowering& lowering, NodeId value, const VectorOrigin& origin) {
  const Node node = lowering[value];
  const NodeId copy = node.op == Op::Parts ? lowering.append(Op::Parts, node.type, lowering.args(value))
                                           : lowering.append(Op::Bitcast, node.type, {&value, 1});
  set_origin(lowering, copy, origin);
  return copy;
}

const VectorOrigin* origin_of(const Lowering& lowering, NodeId piece, Kind kind) {
  constexpr unsigned kMaxCasts = 4;
  for (unsigned step = 0; step <= kMaxCasts; ++step) {
    if (const VectorOrigin* origin = own_origin(lowering, piece); origin != nullptr && origin->kind == kind)
      return origin;
    if (lowering[piece].op != Op::Bitcast) break;
    piece = lowering[piece].arg[0];
  }
  return nullptr;
}

const VectorOrigin* operation_of(Lowering& lowering, NodeId value, Op op, Op or_op) {
  if (const Node node = lowering[value]; node.count <= 2 && (node.op == op || node.op == or_op))
    set_origin(lowering, value, {.kind = Kind::Operation, .sources = {node.arg[0], node.arg[1]}, .op = node.op});
  const VectorOrigin* origin = own_origin(lowering, value);
  return origin != nullptr && origin->kind == Kind::Operation && (origin->op == op || origin->op == or_op) ? origin
                                                                                                           : nullptr;
}

Node maker_of(const Lowering& lowering, NodeId piece) {
  const auto only_hands_on = [&](const Node& node) {
    return node.op == Op::LowHalf || node.op == Op::HighHalf ||
           (node.op == Op::Bitcast && node.type == lowering.type_of(node.arg[0]));
  };
  while (only_hands_on(lowering[piece])) piece = lowering[piece].arg[0];
  return lowering[piece];
}

NodeId uniform_constant_or_self(const Lowering& lowering, NodeId value) {
  const VectorOrigin* origin = own_origin(lowering, value);
  return origin != nullptr && origin->uniform ? origin->uniform : value;
}

NodeId cast_piece(Lowering& lowering, Type to, NodeId piece) {
  if (lowering.type_of(piece) == to) return piece;
  if (is_undef(lowering, piece)) return lowering.undef(to);
  if (const VectorOrigin* origin = origin_of(lowering, piece, Kind::Constant))
    return constant_piece(lowering, to, origin->bytes);
  // Simplifying would merge this cast with one that carries an origin.
  if (own_origin(lowering, piece) != nullptr) return lowering.append(Op::Bitcast, to, {&piece, 1});
  return lowering.make(Op::Bitcast, to, {piece});
}

NodeId constant_piece(Lowering& lowering, Type type, const PieceBytes& bytes) {
  NodeId piece = immediate_piece(lowering, type, bytes);
  if (!piece) piece = lowering.load_constant(type, bytes);
  if (own_origin(lowering, piece) != nullptr) return piece;
  set_origin(lowering, piece, {.kind = Kind::Constant, .bytes = bytes});
  if (std::equal(bytes.begin() + type.bits() / 8, bytes.end(), bytes.begin()))
    lowering.vector_caches.set_uniform(piece, known_lane(lowering, piece, 0));
  return piece;
}

NodeId build_piece(Lowering& lowering, Type type, Nodes given) {
  const std::span<NodeId> lanes = lowering.arena.array(type.lanes(), lowering.undef(type.element()));
  std::ranges::copy(given, lanes.begin());
  NodeId value;
  unsigned values = 0;
  bool has_constants = false, all_alike = true;
  for (const NodeId lane : given) {
    if (lowering[lane].op == Op::Const) {
      has_constants = true;
    } else if (!is_undef(lowering, lane)) {
      all_alike &= !value || value == lane;
      value = lane;
      ++values;
    }
  }
  if (values == 0) return has_constants ? constant_lanes(lowering, type, lanes) : lowering.undef(type);
  NodeId piece;
  if (values == 1 || !all_alike) piece = build_by_inserting(lowering, type, lanes, has_constants);
  if (!piece && !all_alike && type.bits() == 8) piece = build_from_byte_pairs(lowering, lanes);
  if (!piece)
    piece = all_alike ? build_from_one_value(lowering, type, lanes, value, has_constants)
                      : build_by_halves(lowering, type, lanes);
  return with_origin(lowering, piece, {.kind = Kind::Lanes, .lanes = lanes});
}

NodeId known_lane(Lowering& lowering, NodeId piece, unsigned lane) {
  const Type type = lowering.type_of(piece);
  if (is_undef(lowering, piece)) return lowering.undef(type.element());
  if (const VectorOrigin* origin = origin_of(lowering, piece, Kind::Constant)) {
    u64 value = 0;
    for (unsigned byte = 0; byte < type.bits() / 8; ++byte)
      value |= u64{origin->bytes[byte_position(lowering, type, lane, byte)]} << 8 * byte;
    return lowering.constant(type.element(), sign_extend(value, type.bits()));
  }
  const VectorOrigin* origin = origin_of(lowering, piece, Kind::Lanes);
  if (origin == nullptr || origin->lanes.size() != type.lanes() || !origin->lanes[lane]) return {};
  const NodeId value = origin->lanes[lane];
  return is_undef(lowering, value) ? lowering.undef(type.element())
                                   : lowering.convert(Op::Bitcast, type.element(), value);
}

NodeId uniform_lane(Lowering& lowering, NodeId piece, unsigned lanes) {
  NodeId common;
  for (unsigned lane = 0; lane < lanes; ++lane) {
    const NodeId value = known_lane(lowering, piece, lane);
    if (!value) return {};
    if (is_undef(lowering, value)) continue;
    if (common && value != common) return {};
    common = value;
  }
  return common;
}

NodeId extract_from_piece(Lowering& lowering, NodeId piece, unsigned lane) {
  if (const NodeId known = known_lane(lowering, piece, lane)) return known;
  const Type type = lowering.type_of(piece);
  const Place place = before_shuffles(lowering, {piece, lane}, type.bits() / 8);
  const NodeId source = cast_piece(lowering, type, place.piece);
  const NodeId known = known_lane(lowering, source, place.lane);
  return known ? known : extract(lowering, source, place.lane);
}

NodeId replace_lane(Lowering& lowering, NodeId piece, NodeId value, unsigned at) {
  if (const NodeId inserted = native_insert(lowering, piece, value, at)) return inserted;
  const Type type = lowering.type_of(piece);
  if (at == 0 && is_undef(lowering, piece)) return in_first_lane(lowering, type, value);
  const ByteMask mask = replacing_lanes(type, [&](unsigned lane) { return lane == at ? 0 : -1; });
  const NodeId other =
      lowering[value].op == Op::Const ? splat(lowering, type, value) : in_first_lane(lowering, type, value);
  if (const NodeId shuffled = shuffle_cheaply(lowering, type, piece, other, mask)) return shuffled;
  const NodeId moved = shuffle_cheaply(lowering, type, lowering.undef(type), other, mask);
  if (!moved) return insert_through_memory(lowering, piece, value, at);
  PieceBytes chosen = {};
  std::fill_n(chosen.begin() + at * type.bits() / 8, type.bits() / 8, 0xff);
  return blend(lowering, constant_piece(lowering, type.as_integer(), chosen), moved, piece);
}

NodeId insert_into_piece(Lowering& lowering, NodeId piece, NodeId value, unsigned at) {
  if (is_undef(lowering, value)) return piece;
  const Type type = lowering.type_of(piece);
  const std::span<NodeId> lanes = lowering.arena.array<NodeId>(type.lanes());
  for (unsigned lane = 0; lane < type.lanes(); ++lane)
    lanes[lane] = lane == at ? value : known_lane(lowering, piece, lane);
  if (std::ranges::count(lanes, NodeId()) == 0) return build_piece(lowering, type, lanes);
  return with_origin(lowering, replace_lane(lowering, piece, value, at), {.kind = Kind::Lanes, .lanes = lanes});
}

NodeId blend(Lowering& lowering, NodeId mask, NodeId if_set, NodeId if_clear) {
  if (is_undef(lowering, if_set)) return if_clear;
  if (is_undef(lowering, if_clear) || if_set == if_clear) return if_set;
  const Type type = lowering.type_of(if_set), bits = lowering.type_of(mask);
  const NodeId set = lowering.binary(Op::And, cast_piece(lowering, bits, if_set), mask);
  const NodeId clear_bits = cast_piece(lowering, bits, if_clear);
  const NodeId clear = lowering.binary(Op::And, lowering.binary(Op::Xor, mask, -1), clear_bits);
  const Op in_set = lowering[cast_piece(lowering, bits, if_set)].op;
  const Op in_clear = lowering[cast_piece(lowering, bits, if_clear)].op;
  NodeId result;
  if (in_clear == Op::ZeroVector) {
    result = in_set == Op::OnesVector ? mask : set;
  } else if (in_set == Op::ZeroVector) {
    result = clear;
  } else if (in_set == Op::OnesVector) {
    result = lowering.binary(Op::Or, mask, cast_piece(lowering, bits, if_clear));
  } else if (lowering.supports(Op::Select, bits)) {
    const NodeId otherwise = cast_piece(lowering, bits, if_clear);
    result = lowering.select(mask, cast_piece(lowering, bits, if_set), otherwise);
  } else {
    result = lowering.binary(Op::Or, set, clear);
  }
  return cast_piece(lowering, type, result);
}

}  // namespace tessera::vectors
