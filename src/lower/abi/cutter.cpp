#include "lower/abi/cutter.h"

#include <algorithm>

#include "lower/abi/calling_state.h"
#include "lower/build/legalise.h"
#include "support/error.h"

namespace tessera {
namespace {

NodeId take(std::span<const Parcel>& parcels) {
  const NodeId value = parcels.front().value;
  parcels = parcels.subspan(1);
  return value;
}

// `count` lanes of a and b, counted through, of which the first `defined` are wanted.
NodeId run_of_lanes(Lowering& lowering, NodeId a, NodeId b, unsigned first, unsigned count, unsigned defined) {
  const std::span<i32> mask = lowering.arena.array<i32>(count, -1);
  for (unsigned i = 0; i < std::min(count, defined); ++i) mask[i] = static_cast<i32>(first + i);
  const std::span<const i32> masks[] = {mask};
  return lowering.make(Op::Shuffle, lowering.type_of(a).with_lanes(count), {a, b}, lowering.add_masks(masks));
}

// The parcel may be only the first half.
NodeId as_vector(Lowering& lowering, Type type, NodeId parcel) {
  if (const Type given = lowering.type_of(parcel); given.total_bits() < type.total_bits())
    parcel = lowering.make(Op::BuildVector, given.with_lanes(2), {parcel, lowering.undef(given)});
  return lowering.convert(Op::Bitcast, type, parcel);
}

}  // namespace

NodeId slice_lanes(Lowering& lowering, NodeId vector, unsigned first, unsigned count) {
  const Type type = lowering.type_of(vector);
  if (first == 0 && count == type.lanes()) return vector;
  return run_of_lanes(lowering, vector, lowering.undef(type), first, count, type.lanes() - first);
}

VectorPlan plan_registers(Type vector, unsigned width) {
  const unsigned lanes = vector.lanes();
  if (lanes == 1 && vector.bits() == width) return {kI64.with_lanes(width / 64), 1};
  if (is_register_width(vector.bits())) {
    const Type carrier = vector.with_lanes(width / vector.bits());
    // Integer lanes are added only to reach a power of two, or from one.
    const bool widens = vector.is_float() || std::has_single_bit(lanes) || std::bit_ceil(lanes) == carrier.lanes();
    if (lanes <= carrier.lanes() && widens) return {carrier, 1};
    return std::has_single_bit(lanes) ? VectorPlan{carrier, lanes / carrier.lanes()} : plan_lanes(vector);
  }
  const bool can_promote = lanes > 1 && vector.is_integer() && std::has_single_bit(lanes) && lanes <= width / 8;
  if (can_promote && vector.bits() < width / lanes) return {Type::integer(width / lanes).with_lanes(lanes), 1};
  return plan_lanes(vector);
}

Type Cutter::integer_carrier(Type type, const ParamAttrs& attrs) const {
  const unsigned bits = type.bits();
  const unsigned word = lowering_.target.pointer.bits();
  if (bits == word) return type;
  if (bits > word) return Type::integer(align_up(bits, cutting_.wide_words * word));
  const bool is_small_result = for_results_ && (bits == 1 || bits == 8 || bits == 16);
  const unsigned reach = is_small_result ? cutting_.small_result_bits : cutting_.extended_bits;
  return Type::integer(std::max(std::bit_ceil(bits), attrs.zero_ext || attrs.sign_ext ? reach : 8));
}

void Cutter::cut(Type type, NodeId value, const ParamAttrs& attrs, Vec<Parcel>& out) {
  type = lowering_.lowered_type(type);
  if (type.is_composite()) {
    const CompositeType& aggregate = lowering_.module.composite(type);
    for (u32 i = 0; i < aggregate.count; ++i)
      cut(aggregate.member(i), value ? member_of(lowering_, value, i) : value, kNoAttrs, out);
  } else if (type.kind() == Type::Kind::Other) {
    unsupported("passing a value of type {} is not supported", to_string(type));
  } else if (goes_by_reference(type)) {
    cut_reference(type, value, attrs, out);
  } else if (type.is_vector()) {
    cut_vector(type, value, out);
  } else if (type.is_integer()) {
    cut_integer(type, value, attrs, out);
  } else if (type.is_float()) {
    cut_float(type, value, out);
  }
}

bool Cutter::goes_by_reference(Type type) const {
  if (cutting_.passes_by_reference == nullptr || for_results_) return false;
  return (type.is_vector() || type.bits() > lowering_.target.pointer.bits()) && cutting_.passes_by_reference(type);
}

Type Cutter::referenced_lane(Type type) const {
  if (!type.is_integer()) return type.element();
  return type.bits() < lowering_.target.pointer.bits() ? lowering_.target.pointer
                                                       : integer_carrier(type.element(), kNoAttrs);
}

void Cutter::cut_reference(Type type, NodeId value, const ParamAttrs& attrs, Vec<Parcel>& out) {
  if (type.is_short_float()) {
    type = type.as_integer();
    if (value) value = lowering_.convert(Op::Bitcast, type, value);
  }
  const Type stored = referenced_lane(type);
  const u32 lanes = std::max(type.lanes(), 1U), bytes = stored.store_bytes();
  const NodeId copy = value ? lowering_.temporary(u64{lanes} * bytes, word_access().align()) : value;
  const Op extension = attrs.sign_ext ? Op::SExt : attrs.zero_ext ? Op::ZExt : Op::AnyExt;
  for (u32 i = 0; value && i < lanes; ++i) {
    const NodeId lane = type.is_vector()
                            ? lowering_.make(Op::ExtractLane, type.element(), {value, lowering_.constant(kI32, i)})
                            : value;
    const NodeId address = lowering_.offset(copy, i64{i} * bytes);
    lowering_.store(lowering_.convert(extension, stored, lane), address, word_access());
  }
  out.push_back({.type = lowering_.target.pointer, .value = copy, .is_reference = true});
}

NodeId Cutter::join_reference(Type type, std::span<const Parcel>& parcels) {
  if (type.is_short_float()) return lowering_.convert(Op::Bitcast, type, join_reference(type.as_integer(), parcels));
  const Type stored = referenced_lane(type);
  const NodeId copy = take(parcels);
  const std::span<NodeId> lanes = lowering_.arena.array<NodeId>(std::max(type.lanes(), 1U));
  for (u32 i = 0; i < lanes.size(); ++i) {
    const NodeId address = lowering_.offset(copy, i64{i} * stored.store_bytes());
    lanes[i] = lowering_.convert(Op::Trunc, type.element(), lowering_.load(stored, address, word_access()));
  }
  return type.is_vector() ? lowering_.make(Op::BuildVector, type, lanes) : lanes[0];
}

void Cutter::cut_integer(Type type, NodeId value, const ParamAttrs& attrs, Vec<Parcel>& out) {
  const Type carrier = integer_carrier(type, attrs);
  const Type word = lowering_.target.pointer;
  const Op extension = attrs.sign_ext ? Op::SExt : attrs.zero_ext || type == kI1 ? Op::ZExt : Op::AnyExt;
  if (value) value = lowering_.convert(extension, carrier, value);
  const ParcelKind kind = type.bits() <= 16 ? kNarrowParcel : kIntegerParcel;
  if (carrier.bits() <= word.bits()) return out.push_back({.type = carrier, .kind = kind, .value = value});
  for (unsigned at = 0; at < carrier.bits(); at += word.bits()) {
    const unsigned shift = lowering_.target.big_endian ? carrier.bits() - word.bits() - at : at;
    const NodeId part = value ? lowering_.convert(Op::Trunc, word, lowering_.binary(Op::LShr, value, shift)) : value;
    out.push_back({.type = word, .starts_split = at == 0, .value = part});
  }
}

void Cutter::cut_bits(Type type, NodeId value, Vec<Parcel>& out) {
  const Type bits = Type::integer(type.total_bits());
  const u32 first = out.size();
  cut_integer(bits, value ? lowering_.convert(Op::Bitcast, bits, value) : value, kNoAttrs, out);
  out[first].starts_float_words =
      out[first].starts_split && (type.is_vector() || (lowering_.is_legal(type) && type != kF128));
}

NodeId Cutter::join_bits(Type type, std::span<const Parcel>& parcels) {
  return lowering_.convert(Op::Bitcast, type, join_integer(Type::integer(type.total_bits()), kNoAttrs, parcels));
}

void Cutter::put(const Parcel& parcel, Vec<Parcel>& out) {
  if (for_results_ || parcel.type.store_bytes() <= cutting_.largest_argument) return out.push_back(parcel);
  const u32 bytes = std::bit_ceil(parcel.type.store_bytes());
  const NodeId copy = parcel.value ? lowering_.temporary(bytes, bytes) : NodeId();
  if (copy) lowering_.store(parcel.value, copy, Access::aligned(bytes));
  out.push_back({.type = lowering_.target.pointer, .value = copy, .is_reference = true});
}

NodeId Cutter::take_as(Type type, std::span<const Parcel>& parcels) {
  if (!parcels.front().is_reference) return take(parcels);
  return lowering_.load(type, take(parcels), word_access());
}

bool Cutter::goes_as_bits(Type type) const {
  if (type == kF128) return cutting_.quad == Carriage::Words || !lowering_.is_legal(type);
  return (type.is_short_float() ? cutting_.half : cutting_.floats) == Carriage::Words;
}

void Cutter::cut_float(Type type, NodeId value, Vec<Parcel>& out) {
  if (type == kF80 && !lowering_.is_legal(type)) unsupported("x86_fp80 is not supported on this target");
  if (goes_as_bits(type)) return cut_bits(type, value, out);
  if (type.is_short_float()) {
    if (value) {
      const bool is_high = cutting_.half == Carriage::HighBits;
      NodeId bits = lowering_.convert(Op::Bitcast, kI16, value);
      bits = lowering_.convert(is_high ? Op::ZExt : Op::AnyExt, kI32, bits);
      // Its place is not known yet, so it fills both halves.
      if (is_high) bits = lowering_.binary(Op::Or, bits, lowering_.binary(Op::Shl, bits, 16));
      if (cutting_.half == Carriage::Boxed) bits = lowering_.binary(Op::Or, bits, ~i64{0xffff});
      value = lowering_.convert(Op::Bitcast, kF32, bits);
    }
    return out.push_back({.type = kF32, .kind = kHalfParcel, .value = value});
  }
  const u8 kind = type == kF80    ? kExtendedParcel
                  : type == kF128 ? kQuadParcel
                                  : kFloatParcel | (type == kF64 ? kDoubleParcel : 0);
  put({.type = type, .kind = kind, .value = value}, out);
}

void Cutter::cut_vector(Type type, NodeId value, Vec<Parcel>& out) {
  const auto [carrier, count] = cutting_.plan_vector(type);
  if (count == 0) {
    const u32 first = out.size();
    for (unsigned i = 0; i < type.lanes(); ++i) {
      const NodeId lane =
          value ? lowering_.make(Op::ExtractLane, type.element(), {value, lowering_.constant(kI32, i)}) : value;
      cut(carrier, lane ? lowering_.convert(Op::Bitcast, carrier, lane) : lane, kNoAttrs, out);
    }
    for (u32 i = first; type.lanes() > 1 && i < out.size(); ++i)
      out[i].starts_split = i == first && out[i].type == lowering_.target.pointer;
    return;
  }
  const Type legal = carrier.is_short_float() ? carrier.as_integer() : carrier;
  if (value && carrier.bits() < type.bits())
    value = lowering_.convert(Op::Bitcast, carrier, value);
  else if (value && carrier.bits() != type.bits())
    value = lowering_.convert(Op::SExt, carrier, value);
  else if (value)
    value = lowering_.convert(Op::Bitcast, type.with_element(legal.element()), value);
  const bool is_short = carrier.bits() == type.bits() && 2 * type.total_bits() <= cutting_.vector_bits;
  for (unsigned i = 0; i < count; ++i) {
    const NodeId part = value ? slice_lanes(lowering_, value, i * legal.lanes(), legal.lanes()) : value;
    if (cutting_.floats == Carriage::Words) {
      cut_bits(legal, part, out);
    } else if (legal.total_bits() >= cutting_.vector_bits) {
      lowering_.calling.registers.passes_vector_pairs |= legal.total_bits() > cutting_.vector_bits;
      put({.type = legal, .kind = kVectorParcel, .value = part, .is_short_vector = is_short}, out);
    } else {
      const Type half = Type::floating(legal.total_bits());
      cut_float(half, part ? lowering_.convert(Op::Bitcast, half, part) : part, out);
    }
  }
}

NodeId Cutter::join(Type type, const ParamAttrs& attrs, std::span<const Parcel>& parcels) {
  type = lowering_.lowered_type(type);
  if (type.is_composite()) {
    const CompositeType& aggregate = lowering_.module.composite(type);
    const std::span<NodeId> members = lowering_.arena.array<NodeId>(aggregate.count);
    for (u32 i = 0; i < members.size(); ++i) members[i] = join(aggregate.member(i), kNoAttrs, parcels);
    return lowering_.append(Op::Parts, type, members);
  }
  if (goes_by_reference(type)) return join_reference(type, parcels);
  if (type.is_vector()) return join_vector(type, parcels);
  return type.is_integer() ? join_integer(type, attrs, parcels) : join_float(type, parcels);
}

NodeId Cutter::join_float(Type type, std::span<const Parcel>& parcels) {
  if (goes_as_bits(type)) return join_bits(type, parcels);
  if (!type.is_short_float()) return lowering_.convert(Op::Bitcast, type, take_as(type, parcels));
  const bool is_high = cutting_.half == Carriage::HighBits && parcels.front().reg != Reg::None;
  NodeId bits = take(parcels);
  if (lowering_.type_of(bits) == kF32) bits = lowering_.convert(Op::Bitcast, kI32, bits);
  if (is_high) bits = lowering_.binary(Op::LShr, bits, 16);
  return lowering_.convert(Op::Bitcast, type, lowering_.convert(Op::Trunc, kI16, bits));
}

NodeId Cutter::join_integer(Type type, const ParamAttrs& attrs, std::span<const Parcel>& parcels) {
  const unsigned word = lowering_.target.pointer.bits();
  if (type.bits() <= word) {
    const NodeId parcel = take(parcels);
    const unsigned spare = lowering_.type_of(parcel).bits() - type.bits();
    if (cutting_.trusts_extension && spare != 0 && attrs.sign_ext) lowering_.assume_bits(parcel, {}, spare + 1);
    if (cutting_.trusts_extension && spare != 0 && attrs.zero_ext)
      lowering_.assume_bits(parcel, {.zeros = ~low_bits(type.bits())});
    if (lowering_.target.keeps_whole_registers && spare != 0 && (attrs.sign_ext || attrs.zero_ext))
      lowering_.info.extended.push_back({parcel, static_cast<u8>(type.bits()), attrs.sign_ext});
    return lowering_.convert(Op::Trunc, type, parcel);
  }
  const Type carrier = integer_carrier(type, attrs);
  NodeId whole;
  for (unsigned at = 0; at < carrier.bits(); at += word) {
    const unsigned shift = lowering_.target.big_endian ? carrier.bits() - word - at : at;
    const NodeId part = lowering_.binary(Op::Shl, lowering_.convert(Op::ZExt, carrier, take(parcels)), shift);
    whole = whole ? lowering_.binary(Op::Or, whole, part) : part;
  }
  return lowering_.convert(Op::Trunc, type, whole);
}

NodeId Cutter::join_vector(Type type, std::span<const Parcel>& parcels) {
  const auto [carrier, count] = cutting_.plan_vector(type);
  const std::span<NodeId> parts = lowering_.arena.array<NodeId>(count == 0 ? type.lanes() : count);
  if (count == 0) {
    for (NodeId& lane : parts) lane = lowering_.convert(Op::Bitcast, type.element(), join(carrier, kNoAttrs, parcels));
    return lowering_.make(Op::BuildVector, type, parts);
  }
  const Type legal = carrier.is_short_float() ? carrier.as_integer() : carrier;
  for (NodeId& part : parts)
    part = cutting_.floats == Carriage::Words ? join_bits(legal, parcels)
                                              : as_vector(lowering_, legal, take_as(legal, parcels));
  if (carrier.bits() != type.bits())
    return lowering_.convert(carrier.bits() < type.bits() ? Op::Bitcast : Op::Trunc, type, parts[0]);
  for (unsigned left = count / 2, lanes = 2 * carrier.lanes(); left != 0; left /= 2, lanes *= 2)
    for (size_t i = 0; i < left; ++i)
      parts[i] = run_of_lanes(lowering_, parts[2 * i], parts[2 * i + 1], 0, lanes, lanes);
  return lowering_.convert(Op::Bitcast, type, slice_lanes(lowering_, parts[0], 0, type.lanes()));
}

}  // namespace tessera
