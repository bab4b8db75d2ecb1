#include "lower/memory/merge_accesses.h"

#include <algorithm>
#include <cstdlib>

namespace tessera {
namespace {

constexpr unsigned kMostBytes = 8;

// A wider constant takes an instruction of its own, and then nothing is saved.
constexpr unsigned kMostConstantBits = 32;

struct Spot {
  NodeId base;  // none for a slot or a symbol, which `root` then names
  Op root_op = Op::Undef;
  u32 root = 0;
  u16 address_space = 0;
  i64 offset = 0;

  bool shares_base(const Spot& other) const {
    return base == other.base && root_op == other.root_op && root == other.root && address_space == other.address_space;
  }
};

Spot place_of(const Lowering& lowering, NodeId address, Access access) {
  const Node& node = lowering[address];
  if (node.op == Op::Slot || node.op == Op::Address)
    return {{}, node.op, node.symbol().id.index, access.address_space, node.symbol().offset};
  const auto offset = node.op == Op::Add ? lowering.constant_value(node.arg[1]) : std::nullopt;
  if (!offset || !fits_signed(*offset, 32)) return {.base = address, .address_space = access.address_space};
  return {.base = node.arg[0], .address_space = access.address_space, .offset = *offset};
}

bool is_whole_bytes(Type type) { return type.is_integer() && !type.is_vector() && type.bits() % 8 == 0; }

bool swaps_bytes(const Lowering& lowering, const Node& node) {
  return node.op == Op::Bswap ||
         (node.op == Op::Rotl && node.type == kI16 && lowering.constant_value(node.arg[1]) == 8);
}

// Of a shift by a constant, or nothing.
std::optional<unsigned> bytes_shifted(const Lowering& lowering, const Node& shift) {
  const auto count = lowering.constant_value(shift.arg[1]);
  if (!count || *count < 0 || *count >= shift.type.bits() || *count % 8 != 0) return {};
  return *count / 8;
}

// Where in memory each byte of a value comes from, the least significant first.
class ByteSources {
 public:
  ByteSources(Lowering& lowering, NodeId first_current) : lowering_(lowering), first_current_(first_current) {}

  // The value goes to the bytes from `at` on, and must not reach `end`.
  bool collect(NodeId id, unsigned at, unsigned end, unsigned depth = 0) {
    const Node& node = lowering_[id];
    if (!node.has(kSoleUse) || depth > kMostBytes || !is_whole_bytes(node.type)) return false;
    end = std::min(end, at + node.type.store_bytes());
    switch (node.op) {
      case Op::Or:
      case Op::Add: return collect(node.arg[0], at, end, depth + 1) && collect(node.arg[1], at, end, depth + 1);
      case Op::ZExt: return collect(node.arg[0], at, end, depth + 1);
      case Op::Shl: {
        const auto bytes = bytes_shifted(lowering_, node);
        return bytes && collect(node.arg[0], at + *bytes, end, depth + 1);
      }
      default: {
        const bool is_swapped = swaps_bytes(lowering_, node);
        return collect_load(is_swapped ? node.arg[0] : id, is_swapped, at, end);
      }
    }
  }

  NodeId load(Type type) {
    const unsigned first = std::countr_zero(filled_);
    const unsigned count = std::popcount(filled_);
    const Type whole = Type::integer(8 * count);
    if (filled_ >> first != low_bits(count) || !lowering_.is_legal(whole)) return {};
    const i64 step = offsets_[first + 1] - offsets_[first];
    if (step != 1 && step != -1) return {};
    for (unsigned i = first + 1; i < first + count; ++i)
      if (offsets_[i] != offsets_[i - 1] + step) return {};

    const Node lowest = lowering_[lowest_];
    NodeId value = lowering_.load(whole, lowest.arg[0], lowest.access());
    if ((step < 0) != lowering_.target.big_endian) value = lowering_.unary(Op::Bswap, value);
    value = lowering_.convert(Op::ZExt, type, value);
    return first == 0 ? value : lowering_.binary(Op::Shl, value, 8 * first);
  }

 private:
  bool collect_load(NodeId id, bool is_swapped, unsigned at, unsigned end) {
    const Node& node = lowering_[id];
    const unsigned bytes = node.type.store_bytes();
    if (node.op != Op::Load || !node.has(kSoleUse) || node.has(kHasEffect) || id < first_current_) return false;
    const Spot place = place_of(lowering_, node.arg[0], node.access());
    if (at + bytes > end || (filled_ >> at & low_bits(bytes)) != 0 || (lowest_ && !place.shares_base(lowest_place_)))
      return false;
    if (!lowest_ || place.offset < lowest_place_.offset) {
      lowest_ = id;
      lowest_place_ = place;
    }
    filled_ |= low_bits(bytes) << at;
    for (unsigned i = 0; i < bytes; ++i)
      offsets_[at + i] = place.offset + (is_swapped == lowering_.target.big_endian ? i : bytes - 1 - i);
    return true;
  }

  Lowering& lowering_;
  NodeId first_current_;
  u64 filled_ = 0;
  i64 offsets_[kMostBytes] = {};
  NodeId lowest_;  // the load with the lowest address
  Spot lowest_place_;
};

// A stored value as some of the bytes of another.
struct Slice {
  NodeId whole;
  unsigned first = 0;
  bool is_swapped = false;
};

Slice slice_of(const Lowering& lowering, NodeId value) {
  const unsigned bytes = lowering.type_of(value).store_bytes();
  Slice slice{.is_swapped = swaps_bytes(lowering, lowering[value])};
  slice.whole = slice.is_swapped ? lowering[value].arg[0] : value;
  for (unsigned steps = 0; steps < 4; ++steps) {
    const Node& node = lowering[slice.whole];
    if (node.op != Op::Trunc && node.op != Op::ZExt && node.op != Op::LShr && node.op != Op::AShr) break;
    const auto shift = node.count == 1 ? 0 : bytes_shifted(lowering, node);
    if (!shift || 8 * (slice.first + *shift + bytes) > lowering.type_of(node.arg[0]).bits()) break;
    slice.first += *shift;
    slice.whole = node.arg[0];
  }
  return slice;
}

NodeId join_constants(Lowering& lowering, const Node& lower, const Node& upper, Type type) {
  const Node& low = lowering.target.big_endian ? upper : lower;
  const Node& high = lowering.target.big_endian ? lower : upper;
  const i64 value = sign_extend(high.unsigned_imm() << low.type.bits() | low.unsigned_imm(), type.bits());
  return fits_signed(value, kMostConstantBits) ? lowering.constant(type, value) : NodeId();
}

// `lower` goes to the lower address.
NodeId join_values(Lowering& lowering, NodeId lower, NodeId upper, Type type) {
  if (lowering[lower].op == Op::Const && lowering[upper].op == Op::Const)
    return join_constants(lowering, lowering[lower], lowering[upper], type);
  const unsigned bytes = type.store_bytes() / 2;
  const Slice a = slice_of(lowering, lower);
  const Slice b = slice_of(lowering, upper);
  const unsigned first = std::min(a.first, b.first);
  if (a.whole != b.whole || std::max(a.first, b.first) != first + bytes) return {};
  const bool is_swapped = (a.first > b.first) != lowering.target.big_endian;
  if (bytes > 1 && (a.is_swapped != is_swapped || b.is_swapped != is_swapped)) return {};
  const NodeId value = lowering.convert(Op::Trunc, type, lowering.binary(Op::LShr, a.whole, 8 * first));
  return is_swapped ? lowering.unary(Op::Bswap, value) : value;
}

}  // namespace

bool are_adjacent_loads(const Lowering& lowering, const Node& first, const Node& second) {
  const Spot a = place_of(lowering, first.arg[0], first.access()),
             b = place_of(lowering, second.arg[0], second.access());
  return a.shares_base(b) && a.offset + first.type.store_bytes() == b.offset;
}

NodeId merge_loads(Lowering& lowering, const Node& node, NodeId first_current) {
  const unsigned bytes = node.type.store_bytes();
  if (!is_whole_bytes(node.type) || bytes > kMostBytes) return {};
  ByteSources sources(lowering, first_current);
  return sources.collect(node.arg[1], 0, bytes) && sources.collect(node.arg[0], 0, bytes) ? sources.load(node.type)
                                                                                          : NodeId();
}

std::optional<MergedStore> merge_stores(Lowering& lowering, const Node& first, const Node& second) {
  const Type type = lowering.type_of(first.arg[0]);
  if (first.access().non_temporal != second.access().non_temporal) return {};
  if (type != lowering.type_of(second.arg[0]) || !is_whole_bytes(type) || 2 * type.store_bytes() > kMostBytes)
    return {};
  const Spot a = place_of(lowering, first.arg[1], first.access());
  const Spot b = place_of(lowering, second.arg[1], second.access());
  const Type whole = Type::integer(2 * type.bits());
  if (!a.shares_base(b) || std::abs(a.offset - b.offset) != type.store_bytes() || !lowering.is_legal(whole)) return {};
  const Node lower = a.offset < b.offset ? first : second;
  const Node upper = a.offset < b.offset ? second : first;
  const NodeId value = join_values(lowering, lower.arg[0], upper.arg[0], whole);
  return value ? std::optional(MergedStore{value, lower.arg[1], lower.access()}) : std::nullopt;
}

}  // namespace tessera
