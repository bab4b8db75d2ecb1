// Loads and stores of only some lanes.
#include "lower/intrinsic/instructions.h"
#include "lower/vector/vector.h"

namespace tessera::vectors {
namespace {

class MaskedAccess {
 public:
  MaskedAccess(Lowering& lowering, const IntrinsicCall& call, MaskedPlaces places)
      : lowering_(lowering), places_(places), is_load_(!call.type.is_void()) {
    const unsigned pointer = is_load_ ? 0 : 1;
    const size_t last = call.args.size() - 1;
    address_ = call.args[pointer];
    vector_ = call.args[is_load_ ? last : 0];
    mask_ = call.args[is_load_ ? last - 1 : last];
    // Before LLVM 22, the alignment is an operand.
    const u64 align = call.args.size() == 4 ? lowering[call.args[pointer + 1]].imm : call.params[pointer].align;
    is_flat_ = lowering.module.composite(call.signature).members[pointer + 1].address_space() == 0;
    access_ = Access::aligned(std::has_single_bit(align) ? align : 1);
    if (places != kScattered && lowering.type_of(vector_).bits() % 8 != 0)
      unsupported("{} on elements that are not whole bytes is not supported", call.name);
  }

  // Nothing unless the target has an instruction for it.
  std::optional<NodeId> by_pieces() {
    const Type type = lowering_.type_of(vector_), piece = piece_type(lowering_, type);
    if (!is_flat_ || !is_dense(lowering_, type) || type.bits() < 32 || type.total_bits() % kPieceBits != 0)
      return std::nullopt;
    if (places_ == kScattered && is_load_ && type.lanes() % kGathered == 0 &&
        has_instruction(lowering_, Service::Gather))
      return gather(type);
    if (places_ != kConsecutive || !has_instruction(lowering_, Service::MaskedLoad)) return std::nullopt;
    const bool in_pairs = has_pairs(lowering_, piece) && type.total_bits() % (2 * kPieceBits) == 0;
    const Type part = (in_pairs ? pair_of(piece) : piece).as_integer(), whole = type.as_integer();
    const NodeId mask = lowering_.convert(Op::SExt, whole, mask_),
                 bits = lowering_.convert(Op::Bitcast, whole, vector_);
    Vec<NodeId> pieces(lowering_.arena);
    for (unsigned first = 0; first < type.lanes(); first += part.lanes()) {
      const NodeId at = lowering_.offset(address_, i64{first} * type.bits() / 8);
      const NodeId args[] = {at, slice(lowering_, mask, first, part.lanes()),
                             slice(lowering_, bits, first, part.lanes())};
      if (is_load_)
        pieces.append(pieces_of(lowering_, use_instruction(lowering_, Service::MaskedLoad, part, {at, args[1]})));
      else
        TESSERA_CHECK(use_instruction(lowering_, Service::MaskedStore, {}, args));
    }
    if (!is_load_) return NodeId();
    const NodeId loaded = lowering_.convert(Op::Bitcast, type, from_pieces(lowering_, whole, pieces));
    return uniform_constant(lowering_, vector_) == 0 ? loaded : lowering_.select(mask_, loaded, vector_);
  }

  // One access for each lane that the mask enables.
  NodeId by_lanes() {
    const Type type = lowering_.type_of(vector_);
    const unsigned stride = type.bits() / 8;
    const std::span<NodeId> lanes = lowering_.arena.copy(lanes_of(lowering_, vector_));
    const Access access = places_ == kScattered ? access_ : access_.at_offset(stride);
    for (unsigned lane = 0; lane < lanes.size(); ++lane) {
      const NodeId enabled = lane_of(lowering_, mask_, lane);
      lanes[lane] = only_if(lowering_, enabled, is_load_ ? lanes[lane] : NodeId(), [&] {
        const NodeId address = address_of(lane, stride);
        if (is_load_) return lowering_.load(type.element(), address, access);
        lowering_.store(lanes[lane], address, access);
        return NodeId();
      });
      if (places_ == kCompressed) address_ = lowering_.select(enabled, lowering_.offset(address_, stride), address_);
    }
    return is_load_ ? build_vector(lowering_, type, lanes) : NodeId();
  }

 private:
  static constexpr unsigned kGathered = 4;  // lanes, by one instruction

  struct Addresses {
    NodeId base, indices;
    i64 scale = 1;
  };

  Addresses taken_apart(NodeId pointers) {
    Addresses parts{lowering_.constant(lowering_.target.pointer, 0), pointers};
    const Node sum = maker_of(lowering_, pointers);
    for (unsigned side = 0; side < 2 && sum.op == Op::Add; ++side) {
      const Node repeated = maker_of(lowering_, sum.arg[side]);
      if (repeated.op == Op::Replicate) parts = {repeated.arg[0], sum.arg[1 - side]};
    }
    if (const Node shift = maker_of(lowering_, parts.indices); shift.op == Op::ShlAll)
      if (const u64 count = lowering_.constant_value(shift.arg[1]).value_or(-1); count <= 3)
        parts = {parts.base, shift.arg[0], i64{1} << count};
    if (const Node extension = maker_of(lowering_, parts.indices); extension.op == Op::SExt)
      parts.indices = extension.arg[0];
    return parts;
  }

  NodeId gather(Type type) {
    const Type whole = type.as_integer();
    const NodeId mask = lowering_.convert(Op::SExt, whole, mask_),
                 others = lowering_.convert(Op::Bitcast, whole, vector_);
    Vec<NodeId> pieces(lowering_.arena);
    for (unsigned first = 0; first < type.lanes(); first += kGathered) {
      const auto part = [&](NodeId value) { return slice(lowering_, value, first, kGathered); };
      const auto [base, indices, scale] = taken_apart(part(address_));
      pieces.append(pieces_of(
          lowering_, use_instruction(lowering_, Service::Gather, whole.with_lanes(kGathered),
                                     {part(others), base, indices, part(mask), lowering_.constant(kI32, scale)})));
    }
    return lowering_.convert(Op::Bitcast, type, from_pieces(lowering_, whole, pieces));
  }

  NodeId address_of(unsigned lane, unsigned stride) const {
    if (places_ == kScattered) return lane_of(lowering_, address_, lane);
    return lowering_.offset(address_, places_ == kConsecutive ? i64{lane} * stride : 0);
  }

  Lowering& lowering_;
  MaskedPlaces places_;
  bool is_load_, is_flat_;
  NodeId address_, vector_, mask_;
  Access access_;
};

}  // namespace

NodeId lower_masked(Lowering& lowering, const IntrinsicCall& call, int places) {
  MaskedAccess access(lowering, call, static_cast<MaskedPlaces>(places));
  const std::optional<NodeId> result = access.by_pieces();
  return result ? *result : access.by_lanes();
}

}  // namespace tessera::vectors
