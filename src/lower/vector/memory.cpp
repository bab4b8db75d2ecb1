// Loads, stores and bitcasts. A vector's image is the integer that has its lanes side by side, with the first at the
// end that comes first in memory.
#include <algorithm>

#include "lower/vector/vector.h"

namespace tessera::vectors {
namespace {

// Cuts the image that the integers `parts` make into `count` of type `to`. Bits beyond the image are zero.
Nodes regroup(Lowering& lowering, Nodes parts, Type to, unsigned count) {
  const unsigned from_bits = lowering.type_of(parts.front()).bits();
  const auto by_significance = [&](size_t index, size_t size) {
    return lowering.target.big_endian ? size - 1 - index : index;
  };
  const std::span<NodeId> groups = lowering.arena.array<NodeId>(count);
  for (unsigned group = 0; group < count; ++group) {
    const unsigned start = group * to.bits();
    NodeId sum;
    for (unsigned part = start / from_bits; part < parts.size() && part * from_bits < start + to.bits(); ++part) {
      const unsigned at = part * from_bits;
      NodeId bits = parts[by_significance(part, parts.size())];
      if (at < start) bits = lowering.binary(Op::LShr, bits, start - at);
      bits = lowering.resize(Op::ZExt, to, bits);
      if (at > start) bits = lowering.binary(Op::Shl, bits, at - start);
      sum = sum ? lowering.binary(Op::Or, sum, bits) : bits;
    }
    groups[by_significance(group, count)] = sum;
  }
  return groups;
}

NodeId recast(Lowering& lowering, Type to, NodeId dense) {
  const std::span<NodeId> pieces = lowering.arena.copy(pieces_of(lowering, dense));
  for (NodeId& piece : pieces) piece = cast_piece(lowering, piece_type(lowering, to), piece);
  return from_pieces(lowering, to, pieces);
}

// The widest integer that a dense vector can be moved in.
Type chunk_of(const Lowering& lowering, Type type) {
  return Type::integer(
      std::max<unsigned>(type.bits(), common_align(lowering.target.pointer.bits(), type.total_bits())));
}

Nodes dense_chunks(Lowering& lowering, NodeId value, Type chunk) {
  const Nodes pieces = pieces_of(lowering, value);
  const Type piece = piece_of(chunk);
  const std::span<NodeId> chunks = lowering.arena.array<NodeId>(lowering.type_of(value).total_bits() / chunk.bits());
  for (unsigned index = 0; index < chunks.size(); ++index)
    chunks[index] =
        extract_from_piece(lowering, cast_piece(lowering, piece, pieces[index / piece.lanes()]), index % piece.lanes());
  return chunks;
}

NodeId dense_from_chunks(Lowering& lowering, Type type, Nodes chunks) {
  const Type piece = piece_of(lowering.type_of(chunks.front()));
  Vec<NodeId> pieces(lowering.arena);
  for (size_t first = 0; first < chunks.size(); first += piece.lanes()) {
    const Nodes lanes = chunks.subspan(first, std::min<size_t>(piece.lanes(), chunks.size() - first));
    pieces.push_back(cast_piece(lowering, piece_type(lowering, type), build_piece(lowering, piece, lanes)));
  }
  return from_pieces(lowering, type, pieces);
}

// Where nothing gathers signs: each lane keeps its own bit of the image, and the lanes are summed.
Nodes mask_image_by_sum(Lowering& lowering, NodeId mask) {
  constexpr unsigned kMostLanes = 16;
  const unsigned lanes = lowering.type_of(mask).lanes(), count = std::min(lanes, kMostLanes);
  if (lanes < 4 || !std::has_single_bit(lanes)) return {};
  const Type lane = Type::integer(std::max(kPieceBits / count, count));
  const std::span<NodeId> bits = lowering.arena.array<NodeId>(count),
                          parts = lowering.arena.array<NodeId>(lanes / count);
  for (unsigned i = 0; i < count; ++i)
    bits[i] = lowering.constant(lane, 1 << (lowering.target.big_endian ? count - 1 - i : i));
  const NodeId weights = build_vector(lowering, lane.with_lanes(count), bits);
  for (unsigned i = 0; i < parts.size(); ++i) {
    const NodeId some = count == lanes ? mask : slice(lowering, mask, i * count, count);
    const NodeId kept = lowering.binary(Op::And, lowering.convert(Op::SExt, lane.with_lanes(count), some), weights);
    parts[i] = lowering.resize(Op::ZExt, Type::integer(count), reduce_in_any_order(lowering, Op::Add, kept, 0));
  }
  return parts;
}

// The image of a packed mask, from the signs of its lanes; none if scalarising is the way.
Nodes mask_image(Lowering& lowering, NodeId mask) {
  const unsigned lanes = lowering.type_of(mask).lanes();
  Nodes pieces = pieces_of(lowering, mask);
  if (!lowering.supports(Op::SignBits, kI32, integer_piece(8))) return mask_image_by_sum(lowering, mask);
  const auto gathers = [&] { return lowering.supports(Op::SignBits, kI32, lowering.type_of(pieces.front())); };
  const Type first = lowering.type_of(pieces.front());
  if (pieces.size() == 2 && lanes == 2 * first.lanes() && has_pairs(lowering, first) &&
      lowering.supports(Op::SignBits, kI32, pair_of(first)))
    if (const NodeId pair = fuse_halves(lowering, pieces[0], pieces[1])) pieces = lowering.arena.array(1, pair);
  // A test of signs need not be made at all, which is worth gathering twice.
  const auto tests_signs = [&](NodeId piece) {
    const Node& maker = lowering[piece];
    return maker.op == Op::Sgt && lowering[maker.arg[0]].op == Op::ZeroVector;
  };
  const size_t most_pieces = std::ranges::all_of(pieces, tests_signs) ? 2 : 1;
  while (lowering.type_of(pieces.front()).bits() > 8 && (pieces.size() > most_pieces || !gathers()))
    pieces = resize_mask_pieces(lowering, pieces, lanes, lowering.type_of(pieces.front()).bits() / 2);
  if (lowering.target.big_endian) return {};
  const Type part = Type::integer(std::min(lanes, lowering.type_of(pieces.front()).lanes()));
  const std::span<NodeId> parts = lowering.arena.copy(pieces);
  for (NodeId& piece : parts) piece = lowering.convert(Op::Trunc, part, lowering.make(Op::SignBits, kI32, {piece}));
  // The last part of a longer mask has padding above its lanes.
  if (const unsigned rest = lanes % part.bits(); rest != 0)
    parts.back() = lowering.binary(Op::And, parts.back(), static_cast<i64>(low_bits(rest)));
  return parts;
}

// Gives each lane the byte of the image that has its bit, and tests that bit.
NodeId mask_from_image(Lowering& lowering, Type type, Nodes parts) {
  const Type piece = piece_type(lowering, type), tested = type.with_element(piece.element());
  const unsigned bytes = type.store_bytes(), lanes = type.lanes();
  const auto bit_of = [&](unsigned lane) { return lowering.target.big_endian ? lanes - 1 - lane : lane; };
  NodeId spread;
  if (bytes == 1) {
    spread =
        splat(lowering, tested, lowering.resize(Op::AnyExt, piece.element(), regroup(lowering, parts, kI8, 1).front()));
  } else {
    const NodeId image = build_vector(lowering, kI8.with_lanes(bytes), regroup(lowering, parts, kI8, bytes));
    spread = shuffle_by(lowering, image, {}, lanes, [&](unsigned lane) {
      return lowering.target.big_endian ? bytes - 1 - bit_of(lane) / 8 : lane / 8;
    });
  }
  const std::span<NodeId> bits = lowering.arena.array<NodeId>(lanes);
  for (unsigned lane = 0; lane < lanes; ++lane) bits[lane] = lowering.constant(piece.element(), 1 << bit_of(lane) % 8);
  const NodeId wanted = build_vector(lowering, tested, bits);
  return lowering.compare(Op::Eq, lowering.binary(Op::And, spread, wanted), wanted);
}

// Any value, as integers of one type.
Nodes image_of(Lowering& lowering, NodeId value) {
  const Type type = lowering.type_of(value);
  if (!type.is_vector()) return lowering.arena.array(1, lowering.convert(Op::Bitcast, type.as_integer(), value));
  if (is_dense(lowering, type)) return dense_chunks(lowering, value, chunk_of(lowering, type));
  if (is_mask(type) && is_packed(lowering, type))
    if (const Nodes parts = mask_image(lowering, value); !parts.empty()) return parts;
  const std::span<NodeId> lanes = lowering.arena.copy(lanes_of(lowering, value));
  for (NodeId& lane : lanes) lane = lowering.convert(Op::Bitcast, Type::integer(type.bits()), lane);
  return lanes;
}

NodeId from_image(Lowering& lowering, Type type, Nodes parts) {
  if (!type.is_vector())
    return lowering.convert(Op::Bitcast, type, regroup(lowering, parts, type.as_integer(), 1).front());
  if (is_dense(lowering, type)) {
    const Type chunk = chunk_of(lowering, type);
    return dense_from_chunks(lowering, type, regroup(lowering, parts, chunk, type.total_bits() / chunk.bits()));
  }
  if (is_mask(type) && is_packed(lowering, type)) return mask_from_image(lowering, type, parts);
  const std::span<NodeId> lanes =
      lowering.arena.copy(regroup(lowering, parts, Type::integer(type.bits()), type.lanes()));
  for (NodeId& lane : lanes) lane = lowering.convert(Op::Bitcast, type.element(), lane);
  return build_vector(lowering, type, lanes);
}

// Calls `visit` with the type and the offset of each access that covers the first `bytes` of a piece.
template <class Visit>
void for_each_chunk(const Lowering& lowering, unsigned bytes, Visit visit) {
  const unsigned widest = lowering.is_legal(kI64) || !lowering.is_legal(kF64) ? lowering.target.pointer.bits() : 64;
  for (unsigned offset = 0; offset < bytes;) {
    const unsigned bits = std::min(widest, 8 * std::bit_floor(bytes - offset));
    visit(bits > lowering.target.pointer.bits() ? kF64 : Type::integer(bits), offset);
    offset += bits / 8;
  }
}

NodeId load_piece(Lowering& lowering, Type type, NodeId address, Access access, unsigned bytes) {
  if (bytes >= kPieceBytes) return lowering.load(type, address, access);
  NodeId piece = lowering.undef(type);
  for_each_chunk(lowering, bytes, [&](Type chunk, unsigned offset) {
    const NodeId loaded = lowering.load(chunk, lowering.offset(address, offset), access.at_offset(offset));
    // With no origin, nothing takes the scalar back, and so the load goes straight to a vector register.
    piece = replace_lane(lowering, cast_piece(lowering, piece_of(chunk), piece), loaded, 8 * offset / chunk.bits());
  });
  return cast_piece(lowering, type, piece);
}

void store_piece(Lowering& lowering, NodeId piece, NodeId address, Access access, unsigned bytes) {
  if (bytes >= kPieceBytes) return lowering.store(piece, address, access);
  for_each_chunk(lowering, bytes, [&](Type chunk, unsigned offset) {
    const NodeId value =
        extract_from_piece(lowering, cast_piece(lowering, piece_of(chunk), piece), 8 * offset / chunk.bits());
    lowering.store(value, lowering.offset(address, offset), access.at_offset(offset));
  });
}

// What memory holds for a vector whose elements are not whole bytes: one integer if it is short, else bytes.
Type stored_type(Type type) {
  constexpr unsigned kShortBytes = 8;
  return type.store_bytes() <= kShortBytes ? Type::integer(8 * type.store_bytes()) : kI8.with_lanes(type.store_bytes());
}

}  // namespace

NodeId lower_bitcast(Lowering& lowering, Type to, NodeId value) {
  const Type from = lowering.type_of(value);
  if (from == to) return value;
  if (lowering[value].op == Op::Undef) return lowering.undef(to);
  if (is_dense(lowering, from) && is_dense(lowering, to)) return recast(lowering, to, value);
  // A float stays in its register.
  const auto is_lane = [&](Type type) {
    return type.is_float() && !type.is_vector() && type.bits() <= 64 && lowering.is_legal(piece_of(type));
  };
  if (is_lane(to) && is_dense(lowering, from)) return dense_chunks(lowering, value, to).front();
  if (is_lane(from) && is_dense(lowering, to)) return dense_from_chunks(lowering, to, {&value, 1});
  return from_image(lowering, to, image_of(lowering, value));
}

NodeId load_vector(Lowering& lowering, Type type, NodeId address, Access access) {
  if (type.bits() % 8 != 0)
    return from_image(lowering, type, image_of(lowering, lowering.load(stored_type(type), address, access)));
  const bool dense = is_dense(lowering, type);
  const Type part = dense ? piece_type(lowering, type) : type.element();
  const std::span<NodeId> parts = lowering.arena.array<NodeId>(dense ? piece_count(type.lanes(), part) : type.lanes());
  for (unsigned index = 0; index < parts.size(); ++index) {
    const unsigned offset = index * part.store_bytes();
    const NodeId at = lowering.offset(address, offset);
    parts[index] = dense ? load_piece(lowering, part, at, access.at_offset(offset), type.store_bytes() - offset)
                         : lowering.load(part, at, access.at_offset(offset));
  }
  return dense ? remember_load(lowering, from_pieces(lowering, type, parts), address, access)
               : build_vector(lowering, type, parts);
}

void store_vector(Lowering& lowering, NodeId value, NodeId address, Access access) {
  const Type type = lowering.type_of(value);
  if (type.bits() % 8 != 0)
    return lowering.store(from_image(lowering, stored_type(type), image_of(lowering, value)), address, access);
  if (store_members(lowering, value, address, access)) return;
  const bool dense = is_dense(lowering, type);
  const Nodes parts = dense ? pieces_of(lowering, value) : lanes_of(lowering, value);
  for (unsigned index = 0; index < parts.size(); ++index) {
    const unsigned offset = index * (dense ? kPieceBytes : type.bits() / 8);
    const NodeId at = lowering.offset(address, offset);
    const bool may_pair =
        dense && type.store_bytes() - offset >= 2 * kPieceBytes && has_pairs(lowering, lowering.type_of(parts[0]));
    if (const NodeId pair = may_pair ? fuse_halves(lowering, parts[index], parts[index + 1]) : NodeId()) {
      lowering.store(pair, at, access.at_offset(offset));
      ++index;
    } else if (dense) {
      store_piece(lowering, parts[index], at, access.at_offset(offset), type.store_bytes() - offset);
    } else {
      lowering.store(parts[index], at, access.at_offset(offset));
    }
  }
}

}  // namespace tessera::vectors
