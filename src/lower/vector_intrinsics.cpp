// The generic intrinsics that treat a vector as more than its lanes.
#include "lower/vector.h"

namespace tessera {
namespace vectors {
namespace {

// Whether `name` is `stem`, with or without type suffixes.
bool is_named(std::string_view name, std::string_view stem) {
  return name.starts_with(stem) && (name.size() == stem.size() || name[stem.size()] == '.');
}

i64 immediate(const Lowering& lowering, const IntrinsicCall& call, unsigned index) {
  const std::optional<i64> value = lowering.constant_value(call.args[index]);
  if (!value) fail("operand {} of {} is not a constant", index + 1, call.name);
  return *value;
}

NodeId reduce_mask(Lowering& lowering, Op op, NodeId mask) {
  const NodeId bits = lowering.convert(Op::Bitcast, Type::integer(lowering.type_of(mask).lanes()), mask);
  if (op == Op::Add || op == Op::Xor) return lowering.convert(Op::Trunc, kI1, lowering.unary(Op::Ctpop, bits));
  const bool any = op == Op::Or || op == Op::UMax || op == Op::SMin;
  return any ? lowering.compare(Op::Ne, bits, 0) : lowering.compare(Op::Eq, bits, -1);
}

// Folds the vector in half until one lane is left. A lane that has no partner joins in at the end.
NodeId reduce_in_any_order(Lowering& lowering, Op op, NodeId vector, u8 flags) {
  if (is_mask(lowering.type_of(vector))) return reduce_mask(lowering, op, vector);
  const auto apply = [&](NodeId a, NodeId b) { return lowering.make(op, lowering.type_of(a), {a, b}, 0, flags); };
  NodeId rest;
  for (unsigned lanes = lowering.type_of(vector).lanes(); lanes > 1; lanes /= 2) {
    if (lanes % 2 != 0) {
      const NodeId last = lane_of(lowering, vector, lanes - 1);
      rest = rest ? apply(rest, last) : last;
    }
    // A vector of one lane is a scalar, so the last step keeps two.
    const unsigned half = lanes / 2, kept = half == 1 ? 2 : half;
    const NodeId first = slice(lowering, vector, 0, kept);
    vector = apply(first, shuffle_by(lowering, vector, {}, kept, [&](unsigned lane) { return lane < half ? i64{half + lane} : -1; }));
  }
  const NodeId result = lane_of(lowering, vector, 0);
  return rest ? apply(result, rest) : result;
}

NodeId reduce(Lowering& lowering, const IntrinsicCall& call, Op op) {
  const u8 flags = call.type.is_float() ? call.flags & kPoisonFlags : 0;
  if (call.args.size() == 1) return reduce_in_any_order(lowering, op, call.args[0], flags);
  NodeId result = call.args[0];
  if ((flags & kReassociate) != 0) return lowering.binary(op, result, reduce_in_any_order(lowering, op, call.args[1], flags));
  for (const NodeId lane : lanes_of(lowering, call.args[1])) result = lowering.binary(op, result, lane);
  return result;
}

std::optional<NodeId> lower_reduction(Lowering& lowering, const IntrinsicCall& call, std::string_view name) {
  static constexpr std::pair<std::string_view, Op> kReductions[] = {
      {"add", Op::Add},     {"mul", Op::Mul},     {"and", Op::And},          {"or", Op::Or},           {"xor", Op::Xor},
      {"smin", Op::SMin},   {"smax", Op::SMax},   {"umin", Op::UMin},        {"umax", Op::UMax},       {"fadd", Op::FAdd},
      {"fmul", Op::FMul},   {"fmin", Op::MinNum}, {"fmax", Op::MaxNum},      {"fminimum", Op::Minimum}, {"fmaximum", Op::Maximum}};
  for (const auto& [stem, op] : kReductions)
    if (is_named(name, stem)) return reduce(lowering, call, op);
  return std::nullopt;
}

// `act()` where `condition` holds, and `otherwise` where it does not. Both are none for an action that has no value.
template <class Act>
NodeId only_if(Lowering& lowering, NodeId condition, NodeId otherwise, Act act) {
  if (const std::optional<i64> known = lowering.constant_value(condition)) return *known != 0 ? act() : otherwise;
  const BlockId acting = lowering.new_block();
  const BlockId after = otherwise ? lowering.new_block({lowering.type_of(otherwise)}) : lowering.new_block();
  otherwise ? lowering.branch(condition, {acting}, {after, {otherwise}}) : lowering.branch(condition, {acting}, {after});
  lowering.enter(acting);
  const NodeId value = act();
  otherwise ? lowering.jump({after, {value}}) : lowering.jump({after});
  lowering.resume(after);
  return otherwise ? lowering.parameter(after, 0) : NodeId();
}

// A masked access, as one access for each lane that the mask enables.
class MaskedAccess {
 public:
  enum class Places : u8 { Consecutive, Scattered, Compressed };

  MaskedAccess(Lowering& lowering, const IntrinsicCall& call, Places places)
      : lowering_(lowering), places_(places), is_load_(!call.type.is_void()) {
    const unsigned pointer = is_load_ ? 0 : 1;
    const size_t last = call.args.size() - 1;
    address_ = call.args[pointer];
    vector_ = call.args[is_load_ ? last : 0];
    mask_ = call.args[is_load_ ? last - 1 : last];
    // Before LLVM 22, the alignment is an operand.
    const u64 align = call.args.size() == 4 ? immediate(lowering, call, pointer + 1) : call.params[pointer].align;
    access_ = Access::aligned(align == 0 ? 1 : align);
    if (places != Places::Scattered && lowering.type_of(vector_).bits() % 8 != 0)
      fail("{} on elements that are not whole bytes is not supported", call.name);
  }

  NodeId lower() {
    const Type type = lowering_.type_of(vector_);
    const unsigned stride = type.bits() / 8;
    const std::span<NodeId> lanes = lowering_.arena.copy(lanes_of(lowering_, vector_));
    const Access access = places_ == Places::Scattered ? access_ : access_.at_offset(stride);
    for (unsigned lane = 0; lane < lanes.size(); ++lane) {
      const NodeId enabled = lane_of(lowering_, mask_, lane);
      lanes[lane] = only_if(lowering_, enabled, is_load_ ? lanes[lane] : NodeId(), [&] {
        const NodeId address = address_of(lane, stride);
        if (is_load_) return lowering_.load(type.element(), address, access);
        lowering_.store(lanes[lane], address, access);
        return NodeId();
      });
      if (places_ == Places::Compressed) address_ = lowering_.select(enabled, lowering_.offset(address_, stride), address_);
    }
    return is_load_ ? build_vector(lowering_, type, lanes) : NodeId();
  }

 private:
  NodeId address_of(unsigned lane, unsigned stride) const {
    if (places_ == Places::Scattered) return lane_of(lowering_, address_, lane);
    return lowering_.offset(address_, places_ == Places::Consecutive ? i64{lane} * stride : 0);
  }

  Lowering& lowering_;
  Places places_;
  bool is_load_;
  NodeId address_, vector_, mask_;
  Access access_;
};

std::optional<NodeId> lower_masked(Lowering& lowering, const IntrinsicCall& call, std::string_view name) {
  using enum MaskedAccess::Places;
  static constexpr std::pair<std::string_view, MaskedAccess::Places> kAccesses[] = {
      {"load", Consecutive},  {"store", Consecutive},     {"gather", Scattered},
      {"scatter", Scattered}, {"expandload", Compressed}, {"compressstore", Compressed}};
  for (const auto& [stem, places] : kAccesses)
    if (is_named(name, stem)) return MaskedAccess(lowering, call, places).lower();
  return std::nullopt;
}

NodeId step_vector(Lowering& lowering, Type type) {
  const std::span<NodeId> lanes = lowering.arena.array<NodeId>(type.lanes());
  for (unsigned lane = 0; lane < lanes.size(); ++lane) lanes[lane] = lowering.constant(type.element(), lane);
  return build_vector(lowering, type, lanes);
}

// Lane N is set if base + N < limit, with no wrapping.
NodeId active_lane_mask(Lowering& lowering, const IntrinsicCall& call) {
  const NodeId left = lowering.binary(Op::USubSat, call.args[1], call.args[0]);
  const Type counting = lowering.type_of(left).bits() < 32 ? kI32 : lowering.type_of(left);
  const NodeId count = lowering.binary(Op::UMin, lowering.convert(Op::ZExt, counting, left), call.type.lanes());
  const Type lanes = call.type.with_element(kI32);
  const NodeId limit = splat(lowering, lanes, lowering.convert(Op::Trunc, kI32, count));
  return lowering.compare(Op::Slt, step_vector(lowering, lanes), limit);
}

NodeId count_leading_empty_lanes(Lowering& lowering, const IntrinsicCall& call) {
  const NodeId mask = is_mask(lowering.type_of(call.args[0])) ? call.args[0] : lowering.compare(Op::Ne, call.args[0], 0);
  const NodeId bits = lowering.convert(Op::Bitcast, Type::integer(lowering.type_of(mask).lanes()), mask);
  return lowering.resize(Op::ZExt, call.type, lowering.unary(lowering.target.big_endian ? Op::Ctlz : Op::Cttz, bits));
}

NodeId last_active_lane(Lowering& lowering, const IntrinsicCall& call) {
  NodeId result = call.args[2];
  for (unsigned lane = 0; lane < lowering.type_of(call.args[0]).lanes(); ++lane) {
    const NodeId enabled = lane_of(lowering, call.args[1], lane);
    result = lowering.select(enabled, lane_of(lowering, call.args[0], lane), result);
  }
  return result;
}

// Where a part of `count` lanes starts in a vector of `lanes`.
unsigned start_of_part(const Lowering& lowering, const IntrinsicCall& call, unsigned count, unsigned lanes) {
  const auto first = static_cast<u64>(immediate(lowering, call, call.args.size() - 1));
  if (first > lanes || first + count > lanes) fail("the index of {} is out of range", call.name);
  return first;
}

NodeId insert_part(Lowering& lowering, const IntrinsicCall& call) {
  const unsigned lanes = call.type.lanes(), count = lowering.type_of(call.args[1]).lanes();
  const unsigned first = start_of_part(lowering, call, count, lanes);
  const NodeId part = shuffle_by(lowering, call.args[1], {}, lanes,
                                 [&](unsigned lane) { return lane - first < count ? i64{lane - first} : -1; });
  return shuffle_by(lowering, call.args[0], part, lanes, [&](unsigned lane) { return lane - first < count ? lanes + lane : lane; });
}

NodeId splice(Lowering& lowering, const IntrinsicCall& call, i64 first) {
  const i64 lanes = call.type.lanes();
  if (first < 0 || first > lanes) fail("the index of {} is out of range", call.name);
  return shuffle_by(lowering, call.args[0], call.args[1], lanes, [&](unsigned lane) { return first + lane; });
}

NodeId interleave_all(Lowering& lowering, const IntrinsicCall& call) {
  const unsigned ways = call.args.size(), lanes = call.type.lanes();
  NodeId result = lowering.undef(call.type);
  for (unsigned way = 0; way < ways; ++way) {
    const NodeId spread = shuffle_by(lowering, call.args[way], {}, lanes,
                                     [&](unsigned lane) { return lane % ways == way ? i64{lane / ways} : -1; });
    result = shuffle_by(lowering, result, spread, lanes, [&](unsigned lane) { return lane % ways == way ? lanes + lane : lane; });
  }
  return result;
}

NodeId deinterleave(Lowering& lowering, const IntrinsicCall& call) {
  const std::span<NodeId> members = lowering.arena.array<NodeId>(lowering.module.composite(call.type).count);
  const unsigned ways = members.size(), lanes = lowering.type_of(call.args[0]).lanes() / ways;
  for (unsigned way = 0; way < ways; ++way)
    members[way] = shuffle_by(lowering, call.args[0], {}, lanes, [&](unsigned lane) { return lane * ways + way; });
  return lowering.append(Op::Parts, call.type, members);
}

// Those named llvm.vector.* or llvm.experimental.vector.*.
std::optional<NodeId> lower_rearrangement(Lowering& lowering, const IntrinsicCall& call, std::string_view name) {
  const unsigned lanes = call.type.lanes();
  if (is_named(name, "reverse")) return shuffle_by(lowering, call.args[0], {}, lanes, [&](unsigned lane) { return lanes - 1 - lane; });
  if (is_named(name, "extract.last.active")) return last_active_lane(lowering, call);
  if (is_named(name, "extract"))
    return slice(lowering, call.args[0], start_of_part(lowering, call, lanes, lowering.type_of(call.args[0]).lanes()), lanes);
  if (is_named(name, "insert")) return insert_part(lowering, call);
  if (is_named(name, "splice.right")) return splice(lowering, call, lanes - immediate(lowering, call, 2));
  if (is_named(name, "splice")) {
    const i64 index = immediate(lowering, call, 2);
    return splice(lowering, call, index < 0 ? lanes + index : index);
  }
  if (name.starts_with("interleave")) return interleave_all(lowering, call);
  if (name.starts_with("deinterleave")) return deinterleave(lowering, call);
  return std::nullopt;
}

bool strip(std::string_view& name, std::string_view prefix) {
  const bool has_prefix = name.starts_with(prefix);
  if (has_prefix) name.remove_prefix(prefix.size());
  return has_prefix;
}

}  // namespace
}  // namespace vectors

std::optional<NodeId> lower_vector_intrinsic(Lowering& lowering, const IntrinsicCall& call) {
  using namespace vectors;
  std::string_view name = call.name;
  strip(name, "llvm.");
  strip(name, "experimental.");
  if (strip(name, "vector.reduce.")) return lower_reduction(lowering, call, name);
  if (strip(name, "vector.")) return lower_rearrangement(lowering, call, name);
  if (strip(name, "masked.")) return lower_masked(lowering, call, name);
  if (is_named(name, "stepvector")) return step_vector(lowering, call.type);
  if (is_named(name, "get.active.lane.mask")) return active_lane_mask(lowering, call);
  if (is_named(name, "cttz.elts")) return count_leading_empty_lanes(lowering, call);
  return std::nullopt;
}

}  // namespace tessera
