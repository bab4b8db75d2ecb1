// Conversions. Lanes change width by doubling (interleaving) and halving (packing), a step at a time.
#include <algorithm>

#include "lower/intrinsic/instructions.h"
#include "lower/vector/vector.h"

namespace tessera::vectors {
namespace {

// What is known of the bits that a halving drops.
enum class Range : u8 { Unknown, Signed, Unsigned };

// Pieces with `lanes` lanes in use among them.
class Run {
 public:
  Run(Lowering& lowering, Nodes pieces, unsigned lanes) : lowering_(lowering), pieces_(pieces), lanes_(lanes) {}

  Nodes pieces() const { return pieces_; }
  Type type() const { return lowering_.type_of(pieces_.front()); }
  unsigned bits() const { return type().bits(); }

  template <class Change>
  void change_each(Change change) {
    const std::span<NodeId> changed = lowering_.arena.copy(pieces_);
    for (NodeId& piece : changed) piece = change(piece);
    pieces_ = changed;
  }

  // `widen` takes a piece and whether its second half is wanted.
  template <class Widen>
  void double_by(Widen widen) {
    const std::span<NodeId> wide = lowering_.arena.array<NodeId>(piece_count(lanes_, integer_piece(2 * bits())));
    for (unsigned index = 0; index < wide.size(); ++index) wide[index] = widen(pieces_[index / 2], index % 2 != 0);
    pieces_ = wide;
  }

  // `narrow` takes two pieces, of which the second may be none.
  template <class Narrow>
  void halve_by(Narrow narrow) {
    const std::span<NodeId> packed = lowering_.arena.array<NodeId>((pieces_.size() + 1) / 2);
    for (size_t index = 0; index < packed.size(); ++index)
      packed[index] = narrow(pieces_[2 * index], 2 * index + 1 < pieces_.size() ? pieces_[2 * index + 1] : NodeId());
    pieces_ = packed;
  }

  void shift(Op op, unsigned count) {
    change_each([&](NodeId piece) { return lowering_.binary(op, piece, count); });
  }
  void keep_low_bits(unsigned count) {
    change_each([&](NodeId piece) { return lowering_.binary(Op::And, piece, static_cast<i64>(low_bits(count))); });
  }
  void sign_extend_from(unsigned count) {
    shift(Op::Shl, bits() - count);
    shift(Op::AShr, bits() - count);
  }

  // As far as the target has these operations.
  void extend_natively(unsigned to, Op low, Op upper) {
    while (bits() < to && lowering_.supports(low, integer_piece(2 * bits()), type()))
      double_by([&, wide = integer_piece(2 * bits())](NodeId piece, bool second) {
        return lowering_.make(second ? upper : low, wide, {piece});
      });
  }

  // For lanes that are 0 or -1, or whose new bits do not matter.
  void widen_to(unsigned to) {
    extend_natively(to, Op::SExtLow, Op::SExtUpper);
    repeat_to(to);
  }

  void repeat_to(unsigned to) {
    while (bits() < to)
      double_by([&](NodeId piece, bool second) { return interleave(lowering_, piece, piece, second); });
  }

  void zero_extend_to(unsigned to) {
    extend_natively(to, Op::ZExtLow, Op::ZExtUpper);
    while (bits() < to)
      double_by([&, zero = lowering_.constant(type(), 0)](NodeId piece, bool second) {
        return interleave(lowering_, piece, zero, second);
      });
  }

  // One arithmetic shift serves as many doublings as the target has shifts for. After those, the signs are interleaved.
  void sign_extend_to(unsigned to) {
    extend_natively(to, Op::SExtLow, Op::SExtUpper);
    const unsigned from = bits();
    while (bits() < to && lowering_.supports(Op::AShrAll, integer_piece(2 * bits()))) repeat_to(2 * bits());
    if (bits() > from) shift(Op::AShr, bits() - from);
    while (bits() < to)
      double_by([&](NodeId piece, bool second) {
        return interleave(lowering_, piece, lowering_.binary(Op::AShr, piece, bits() - 1), second);
      });
  }

  void truncate_to(unsigned to, Range range) {
    while (bits() > to && is_one_instruction(lowering_, low_halves_mask(kPieceBytes)))
      halve_by([&](NodeId a, NodeId b) { return low_halves(a, b); });
    pack_to(to, range);
  }

  // With a range, it saturates if `packs_to` says so.
  void pack_to(unsigned to, Range range) {
    while (bits() > to) {
      if (range == Range::Unknown && !is_one_shuffle(to)) range = prepare_to_pack(to);
      const Op pack = pack_for(bits(), to, range);
      const Type narrow = integer_piece(bits() / 2);
      const bool packs = range != Range::Unknown && can(pack, bits());
      halve_by([&](NodeId a, NodeId b) {
        return packs ? lowering_.make(pack, narrow, {a, b ? b : a}) : low_halves(a, b);
      });
    }
  }

  bool packs_to(unsigned to, Range range) const {
    for (unsigned from = bits(); from > to; from /= 2)
      if (!can(pack_for(from, to, range), from)) return false;
    return true;
  }

 private:
  // A value in the unsigned range of the last step is in the signed range of every step before it.
  static Op pack_for(unsigned from, unsigned to, Range range) {
    return range == Range::Unsigned && from == 2 * to ? Op::PackUnsigned : Op::PackSigned;
  }

  bool can(Op pack, unsigned from) const {
    return lowering_.supports(pack, integer_piece(from / 2), integer_piece(from));
  }

  bool is_one_shuffle(unsigned to) const {
    return (pieces_.size() == 1 && lowering_.supports(Op::LookUpBytes, integer_piece(8))) ||
           (to == 16 && lanes_ * bits() <= kPieceBits / 2);
  }

  // Brings the lanes into a range that saturating packs leave alone, if the target has those.
  Range prepare_to_pack(unsigned to) {
    if (!can(Op::PackSigned, bits())) return Range::Unknown;
    if (can(Op::PackUnsigned, 2 * to)) {
      keep_low_bits(to);
      return Range::Unsigned;
    }
    sign_extend_from(to);
    return Range::Signed;
  }

  ByteMask low_halves_mask(unsigned lanes) const {
    const Type narrow = integer_piece(bits() / 2);
    ByteMask mask = any_bytes();
    for (unsigned lane = 0; lane < std::min(lanes, narrow.lanes()); ++lane)
      set_lane(mask, narrow.bits() / 8, lane, 2 * lane + (lowering_.target.big_endian ? 1 : 0));
    return mask;
  }

  NodeId low_halves(NodeId a, NodeId b) const {
    return shuffle_bytes(lowering_, integer_piece(bits() / 2), a, b, low_halves_mask(lanes_));
  }

  Lowering& lowering_;
  Nodes pieces_;
  unsigned lanes_;
};

Run run_of(Lowering& lowering, NodeId value) {
  return {lowering, pieces_of(lowering, value), lowering.type_of(value).lanes()};
}

// The range of a piece's lanes in `bits` bits, where the instruction that made it shows one.
Range range_of(Lowering& lowering, NodeId piece, unsigned bits) {
  const Node node = maker_of(lowering, piece);
  if (node.op != Op::LShrAll && node.op != Op::AShrAll) return Range::Unknown;
  if (lowering.constant_value(node.arg[1]).value_or(0) < node.type.bits() - bits) return Range::Unknown;
  return node.op == Op::AShrAll ? Range::Signed : Range::Unsigned;
}

NodeId truncate(Lowering& lowering, Type to, NodeId value) {
  Run run = run_of(lowering, value);
  if (is_mask(to)) {
    const Type lanes = to.with_element(run.type().element());
    const NodeId low = lowering.binary(Op::And, from_pieces(lowering, lanes, run.pieces()), 1);
    return from_pieces(lowering, to, pieces_of(lowering, lowering.binary(Op::Sub, lowering.constant(lanes, 0), low)));
  }
  const unsigned lane_bits = piece_type(lowering, to).bits();
  Range range = range_of(lowering, run.pieces().front(), lane_bits);
  if (!run.packs_to(lane_bits, range) ||
      !std::ranges::all_of(run.pieces(), [&](NodeId piece) { return range_of(lowering, piece, lane_bits) == range; }))
    range = Range::Unknown;
  run.truncate_to(lane_bits, range);
  return from_pieces(lowering, to, run.pieces());
}

NodeId extend(Lowering& lowering, Op extension, Type to, NodeId value) {
  const Type from = lowering.type_of(value);
  const unsigned lane_bits = piece_type(lowering, to).bits();
  if (is_mask(from)) {
    Run run(lowering, mask_pieces(lowering, value, lane_bits), from.lanes());
    if (extension == Op::ZExt) run.keep_low_bits(1);
    return from_pieces(lowering, to, run.pieces());
  }
  Run run = run_of(lowering, value);
  if (extension == Op::AnyExt) {
    run.widen_to(lane_bits);
  } else if (extension == Op::ZExt) {
    if (from.bits() < run.bits()) run.keep_low_bits(from.bits());
    run.zero_extend_to(lane_bits);
  } else {
    if (from.bits() < run.bits()) run.sign_extend_from(from.bits());
    run.sign_extend_to(lane_bits);
  }
  return from_pieces(lowering, to, run.pieces());
}

NodeId convert_same_width(Lowering& lowering, Op op, Type to, NodeId value) {
  Run run = run_of(lowering, value);
  run.change_each([&](NodeId piece) { return native(lowering, op, piece_of(to.element()), {piece}); });
  return run.pieces().front() ? from_pieces(lowering, to, run.pieces()) : NodeId();
}

// `convert` takes the first half of a piece's lanes.
template <class Convert>
NodeId widen_by(Lowering& lowering, Type to, NodeId value, Convert convert) {
  Run run = run_of(lowering, value);
  ByteMask second_half = any_bytes();
  set_lane(second_half, kPieceBytes / 2, 0, 1);
  run.double_by([&](NodeId piece, bool second) {
    return convert(second ? shuffle_bytes(lowering, run.type(), piece, {}, second_half) : piece);
  });
  return from_pieces(lowering, to, run.pieces());
}

// `convert` fills the first half of a piece's lanes.
template <class Convert>
NodeId narrow_by(Lowering& lowering, Type to, NodeId value, Convert convert) {
  Run run = run_of(lowering, value);
  ByteMask first_halves;
  set_lane(first_halves, kPieceBytes / 2, 0, 0);
  set_lane(first_halves, kPieceBytes / 2, 1, 2);
  run.halve_by([&](NodeId a, NodeId b) {
    const NodeId first = convert(a);
    return b ? shuffle_bytes(lowering, lowering.type_of(first), first, convert(b), first_halves) : first;
  });
  return from_pieces(lowering, to, run.pieces());
}

// `whole` is the same conversion between a piece and a pair.
NodeId convert_widening(Lowering& lowering, Op whole, Op op, Type to, NodeId value) {
  Run run = run_of(lowering, value);
  const Type wide = piece_of(to.element());
  if (to.lanes() > wide.lanes() && lowering.supports(whole, pair_of(wide), run.type())) {
    run.double_by([&](NodeId piece, bool second) {
      return halves_of(lowering, lowering.make(whole, pair_of(wide), {piece}))[second ? 1 : 0];
    });
    return from_pieces(lowering, to, run.pieces());
  }
  if (!lowering.supports(op, wide, run.type())) return {};
  return widen_by(lowering, to, value, [&](NodeId piece) { return lowering.make(op, wide, {piece}); });
}

NodeId convert_narrowing(Lowering& lowering, Op whole, Op op, Type to, NodeId value) {
  Run run = run_of(lowering, value);
  const Type narrow = piece_of(to.element());
  if (run.pieces().size() > 1 && lowering.supports(whole, narrow, pair_of(run.type()))) {
    run.halve_by(
        [&](NodeId a, NodeId b) { return lowering.make(whole, narrow, {join_halves(lowering, a, b ? b : a)}); });
    return from_pieces(lowering, to, run.pieces());
  }
  if (!lowering.supports(op, narrow, run.type())) return {};
  return narrow_by(lowering, to, value, [&](NodeId piece) { return lowering.make(op, narrow, {piece}); });
}

// Between half and float. Pieces hold a half as its bits.
NodeId convert_halves(Lowering& lowering, Type to, NodeId value) {
  const Type from = lowering.type_of(value);
  if (from.bits() + to.bits() != kF16.bits() + kF32.bits() || !is_packed(lowering, from) ||
      !has_instruction(lowering, Service::FromHalves))
    return {};
  const auto convert = [&](NodeId piece) {
    return use_instruction(lowering, to.element() == kF16 ? Service::ToHalves : Service::FromHalves,
                           piece_type(lowering, to), {piece});
  };
  return to.element() == kF16 ? narrow_by(lowering, to, value, convert) : widen_by(lowering, to, value, convert);
}

// Between dense vectors whose elements are the same size, or differ by a factor of two.
NodeId convert_directly(Lowering& lowering, Op op, Type to, NodeId value) {
  const unsigned from_bits = lowering.type_of(value).bits();
  if (from_bits == to.bits()) return convert_same_width(lowering, op, to, value);
  if (2 * from_bits == to.bits() && (op == Op::FpExt || op == Op::SiToFp))
    return convert_widening(lowering, op, op == Op::FpExt ? Op::FpExtLow : Op::SiToFpLow, to, value);
  if (from_bits == 2 * to.bits() && (op == Op::FpTrunc || op == Op::FpToSi))
    return convert_narrowing(lowering, op, op == Op::FpTrunc ? Op::FpTruncLow : Op::FpToSiLow, to, value);
  return {};
}

// Under the exponent of 2^52, a 32-bit number is the low part of a double's fraction.
NodeId u32_to_double(Lowering& lowering, Type to, NodeId value) {
  const i64 bias = std::bit_cast<i64>(0x1p52);
  const NodeId biased = lowering.binary(Op::Or, lowering.convert(Op::ZExt, to.as_integer(), value), bias);
  return lowering.binary(Op::FSub, lowering.convert(Op::Bitcast, to, biased), bias);
}

}  // namespace

NodeId pack_saturating(Lowering& lowering, Type to, NodeId value, bool to_unsigned) {
  Run run = run_of(lowering, value);
  if (!run.packs_to(to.bits(), to_unsigned ? Range::Unsigned : Range::Signed)) return {};
  run.pack_to(to.bits(), to_unsigned ? Range::Unsigned : Range::Signed);
  return from_pieces(lowering, to, run.pieces());
}

Nodes resize_mask_pieces(Lowering& lowering, Nodes pieces, unsigned lanes, unsigned lane_bits) {
  Run run(lowering, pieces, lanes);
  run.widen_to(lane_bits);
  run.truncate_to(lane_bits, Range::Signed);
  return run.pieces();
}

NodeId lower_conversion(Lowering& lowering, const Node& node) {
  const NodeId value = node.arg[0];
  const Type from = lowering.type_of(value), to = node.type;
  if (from.is_float() && to.is_float())
    if (const NodeId result = convert_halves(lowering, to, value)) return result;
  const auto is_held_as_it_is = [&](Type type) { return piece_type(lowering, type).kind() == type.kind(); };
  if (!is_held_as_it_is(from) || !is_held_as_it_is(to)) return {};
  if (from.is_integer() && to.is_integer()) {
    if (is_constant(lowering, value)) return {};
    return node.op == Op::Trunc ? truncate(lowering, to, value) : extend(lowering, node.op, to, value);
  }
  // Any narrower integer, signed or not, is an i32.
  const Type words = to.with_element(kI32);
  if (from.is_integer() && from.bits() < 32)
    return lowering.convert(Op::SiToFp, to,
                            lowering.convert(node.op == Op::SiToFp ? Op::SExt : Op::ZExt, words, value));
  if ((node.op == Op::FpToSi || node.op == Op::FpToUi) && to.bits() < 32)
    return lowering.convert(Op::Trunc, to, lowering.convert(Op::FpToSi, words, value));
  if (!is_dense(lowering, from) || !is_dense(lowering, to)) return {};
  if (node.op == Op::UiToFp && node.has(kNoUnsignedWrap))
    if (const NodeId result = convert_directly(lowering, Op::SiToFp, to, value)) return result;
  if (node.op == Op::UiToFp && from.bits() == 32 && to.bits() == 64) return u32_to_double(lowering, to, value);
  return convert_directly(lowering, node.op, to, value);
}

}  // namespace tessera::vectors
