// The vector legaliser. A piece is a legal vector of 128 bits, and every idiom and shuffle is written for that one
// size.
//
// Invariants:
//   - A vector of an illegal type is a Parts node in one of two layouts, which depends on its type alone:
//       packed  Pieces, filled from the first lane on. Lanes past the end are padding and hold anything. An element
//               that fills no legal lane lies in a wider integer one, whose upper bits hold anything.
//       scalar  One value for each lane.
//   - A legal vector is its own only piece, or is a pair of them. An operation for pieces works on each half of a pair
//     alike, so two neighbours that were treated alike can fuse again.
//   - The lanes of a packed <N x i1> are 0 or -1, and are as wide as whatever made them. Only on an edge do they have
//     the width that `piece_type` gives.
//   - Bytes of a piece are numbered in memory order, so a bitcast between pieces moves nothing on any target.
//   - Since padding holds anything, it must never be stored, nor reach an operation that can trap.
//   - An origin (see caches.h) says how a value could be made again. It never replaces the value, which stays right
//     if the origin is ignored.
//   - Every operation has a way down that needs no vector instruction: `scalarise`, or memory.
#pragma once

#include <array>

#include "lower/build/legalise.h"
#include "support/error.h"

namespace tessera {

inline constexpr unsigned kPieceBytes = 16;
inline constexpr unsigned kPieceBits = 8 * kPieceBytes;

using PieceBytes = std::array<u8, kPieceBytes>;
// For each byte of a piece, a byte of two sources, counted through.
using ByteMask = std::array<i8, kPieceBytes>;
inline constexpr i8 kAnyByte = -1, kZeroByte = -2;

// What a value was made from, so that later operations can see through the target's instructions. Unless the value is
// a constant, it is a node that nothing shares, since the lanes left undefined here may matter to another holder.
struct VectorOrigin {
  enum class Kind : u8 { Constant, Lanes, Shuffle, Operation, Halves, Loaded, Members };
  Kind kind;
  PieceBytes bytes = {};   // Constant
  NodeId uniform = {};     // Constant, Halves: what every lane is, if they are alike
  NodeId align = {};       // Loaded: a constant
  Nodes lanes = {};        // Lanes, with none where unknown; or the vectors whose lanes alternate, if Loaded or Members
  NodeId sources[2] = {};  // Shuffle, Halves; an Operation's operands, of any type; Loaded's address and first piece
  ByteMask mask = {};
  Op op = Op::Undef;  // Operation
};

namespace vectors {

constexpr Type piece_of(Type element) { return element.with_lanes(kPieceBits / element.bits()); }
constexpr Type integer_piece(unsigned lane_bits) { return piece_of(Type::integer(lane_bits)); }
constexpr Type pair_of(Type piece) { return piece.with_lanes(2 * piece.lanes()); }
constexpr bool is_mask(Type type) { return type.element() == kI1; }
constexpr unsigned piece_count(unsigned lanes, Type piece) { return (lanes + piece.lanes() - 1) / piece.lanes(); }

// layout.cpp
Type piece_type(const Lowering& lowering, Type type);  // void for the scalar layout
inline bool is_packed(const Lowering& lowering, Type type) { return !piece_type(lowering, type).is_void(); }
// Packed, with no bit between its elements: the pieces are its image in memory.
inline bool is_dense(const Lowering& lowering, Type type) { return piece_type(lowering, type).bits() == type.bits(); }
Nodes pieces_of(Lowering& lowering, NodeId value);
Nodes mask_pieces(Lowering& lowering, NodeId mask, unsigned lane_bits);
// The lane width in which two packed values of one type are best brought together, and their pieces in it.
unsigned common_lane_bits(Lowering& lowering, NodeId a, NodeId b);
Nodes pieces_in(Lowering& lowering, NodeId value, unsigned lane_bits);
NodeId from_pieces(Lowering& lowering, Type type, Nodes pieces);
bool is_constant(Lowering& lowering, NodeId value);
std::optional<i64> uniform_constant(Lowering& lowering, NodeId vector);

// halves.cpp: for a target on which a pair of pieces is legal.
inline bool has_pairs(const Lowering& lowering, Type piece) {
  return piece.is_vector() && lowering.is_legal(pair_of(piece));
}
Nodes halves_of(Lowering& lowering, NodeId pair);
NodeId fuse_halves(Lowering& lowering, NodeId low, NodeId high);  // none if they would only be put side by side
NodeId join_halves(Lowering& lowering, NodeId low, NodeId high);
Nodes fuse_neighbours(Lowering& lowering, Nodes pieces);  // gives the halves of those that fused

// interleaved.cpp. Those that remember give what stands for the value.
NodeId remember_load(Lowering& lowering, NodeId value, NodeId address, Access access);
NodeId load_member(Lowering& lowering, NodeId loaded,
                   std::span<const i32> mask);  // none unless a load does that shuffle
NodeId remember_members(Lowering& lowering, NodeId shuffled, NodeId a, NodeId b, std::span<const i32> mask);
bool store_members(Lowering& lowering, NodeId value, NodeId address, Access access);  // false if it stored nothing

// piece.cpp: legal vectors.
// The target's own way to do an operation; none if it has none.
NodeId native(Lowering& lowering, Op op, Type type, std::initializer_list<NodeId> args);
NodeId native(Lowering& lowering, const Node& node);
void set_origin(Lowering& lowering, NodeId value, const VectorOrigin& origin);
NodeId with_origin(Lowering& lowering, NodeId value, const VectorOrigin& origin);
const VectorOrigin* origin_of(const Lowering& lowering, NodeId piece, VectorOrigin::Kind kind);
// Of the operations that needed legalising, only those are recorded that idioms.cpp looks for.
const VectorOrigin* operation_of(Lowering& lowering, NodeId value, Op op, Op or_op = Op::Undef);
// The operation that made a piece, or the pair that it is a half of, in lanes of the same type.
Node maker_of(const Lowering& lowering, NodeId piece);
NodeId uniform_constant_or_self(const Lowering& lowering, NodeId value);
NodeId cast_piece(Lowering& lowering, Type to, NodeId piece);
NodeId constant_piece(Lowering& lowering, Type type, const PieceBytes& bytes);
NodeId build_piece(Lowering& lowering, Type type, Nodes lanes);         // those missing at the end are undefined
NodeId known_lane(Lowering& lowering, NodeId piece, unsigned lane);     // none if it would take an instruction
NodeId uniform_lane(Lowering& lowering, NodeId piece, unsigned lanes);  // what the first `lanes` are all known to be
NodeId extract_from_piece(Lowering& lowering, NodeId piece, unsigned lane);
NodeId insert_into_piece(Lowering& lowering, NodeId piece, NodeId value, unsigned lane);
NodeId replace_lane(Lowering& lowering, NodeId piece, NodeId value, unsigned lane);  // likewise, but never rebuilds it
NodeId blend(Lowering& lowering, NodeId mask, NodeId if_set, NodeId if_clear);

// shuffle.cpp: shuffles of legal vectors. The sources may have any such type, and `b` may be none.
ByteMask any_bytes();
unsigned widest_unit(const ByteMask& mask);  // the widest aligned run of bytes that it moves or zeroes as a whole
void set_lane(ByteMask& mask, unsigned lane_bytes, unsigned lane, unsigned source_lane);
NodeId shuffle_bytes(Lowering& lowering, Type type, NodeId a, NodeId b, const ByteMask& mask);
bool is_one_instruction(const Lowering& lowering, const ByteMask& mask);
// None unless a few of the target's shuffle instructions do it.
NodeId shuffle_cheaply(Lowering& lowering, Type type, NodeId a, NodeId b, const ByteMask& mask);
// Each lane of one half of `low`, joined with the same lane of `high` as its more significant part.
NodeId interleave(Lowering& lowering, NodeId low, NodeId high, bool second_half);

// lanes.cpp: any vector.
NodeId lane_of(Lowering& lowering, NodeId vector, unsigned lane);
bool is_undefined_lane(Lowering& lowering, NodeId vector, unsigned lane);  // as far as is known
Nodes lanes_of(Lowering& lowering, NodeId vector);
NodeId build_vector(Lowering& lowering, Type type, Nodes lanes);
NodeId splat(Lowering& lowering, Type type, NodeId value);
NodeId extract_lane(Lowering& lowering, NodeId vector, NodeId index);
NodeId insert_lane(Lowering& lowering, NodeId vector, NodeId value, NodeId index);
NodeId shuffle(Lowering& lowering, NodeId a, NodeId b, std::span<const i32> mask);  // `b` may be none
NodeId keep_first_lane(Lowering& lowering, NodeId vector);                          // and make the others undefined
NodeId slice(Lowering& lowering, NodeId vector, unsigned first, unsigned count);
NodeId scalarise(Lowering& lowering, const Node& node);

// The lanes of `a` and `b` that `source` gives for each of `count` lanes.
template <class Source>
NodeId shuffle_by(Lowering& lowering, NodeId a, NodeId b, unsigned count, Source source) {
  const std::span<i32> mask = lowering.arena.array<i32>(count);
  for (unsigned lane = 0; lane < count; ++lane) mask[lane] = static_cast<i32>(source(lane));
  return shuffle(lowering, a, b, mask);
}

// `act()` where `condition` holds, and `otherwise` where it does not. Both are none for an action that has no value.
template <class Act>
NodeId only_if(Lowering& lowering, NodeId condition, NodeId otherwise, Act act) {
  if (const std::optional<i64> known = lowering.constant_value(condition)) return *known != 0 ? act() : otherwise;
  const BlockId acting = lowering.new_block();
  const BlockId after = otherwise ? lowering.new_block({lowering.type_of(otherwise)}) : lowering.new_block();
  otherwise ? lowering.branch(condition, {acting}, {after, {otherwise}})
            : lowering.branch(condition, {acting}, {after});
  lowering.enter(acting);
  const NodeId value = act();
  otherwise ? lowering.jump({after, {value}}) : lowering.jump({after});
  lowering.resume(after);
  return otherwise ? lowering.parameter(after, 0) : NodeId();
}

// Each of the functions below gives none where scalarising is the way.
// arithmetic.cpp
NodeId lower_lanewise(Lowering& lowering, const Node& node);
NodeId lower_compare(Lowering& lowering, const Node& node);
NodeId lower_select(Lowering& lowering, const Node& node);
NodeId compare_pieces(Lowering& lowering, Op op, NodeId a, NodeId b);

// multiply.cpp: on pieces, of which only the first `lanes` matter.
NodeId shift_all(Lowering& lowering, Op shift, NodeId piece, unsigned count);
NodeId shift_piece(Lowering& lowering, Op shift, NodeId piece, NodeId counts, unsigned lanes);
NodeId multiply_pieces(Lowering& lowering, NodeId a, NodeId b, unsigned lanes);
NodeId multiply_high_pieces(Lowering& lowering, Op op, NodeId a, NodeId b);
NodeId divide_piece(Lowering& lowering, const Node& node, unsigned lanes);

// idioms.cpp: operations on wide lanes that narrow ones can do.
NodeId lower_idiom(Lowering& lowering, const Node& node);
NodeId remember_for_idioms(Lowering& lowering, const Node& node, NodeId result);  // gives what stands for `result`

// convert.cpp
NodeId lower_conversion(Lowering& lowering, const Node& node);
NodeId pack_saturating(Lowering& lowering, Type to, NodeId value, bool to_unsigned);  // from signed lanes
Nodes resize_mask_pieces(Lowering& lowering, Nodes pieces, unsigned lanes, unsigned lane_bits);

// intrinsics.cpp
NodeId reduce_in_any_order(Lowering& lowering, Op op, NodeId vector, u8 flags);

// masked.cpp: the llvm.masked.* intrinsics.
enum MaskedPlaces : u8 { kConsecutive, kScattered, kCompressed };
NodeId lower_masked(Lowering& lowering, const IntrinsicCall& call, int places);

// memory.cpp: these always give a value.
NodeId lower_bitcast(Lowering& lowering, Type to, NodeId value);
NodeId load_vector(Lowering& lowering, Type type, NodeId address, Access access);
void store_vector(Lowering& lowering, NodeId value, NodeId address, Access access);

}  // namespace vectors
}  // namespace tessera
