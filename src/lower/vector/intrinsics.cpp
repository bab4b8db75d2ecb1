// The generic intrinsics that treat a vector as more than its lanes.
#include <algorithm>

#include "lower/intrinsic/instructions.h"
#include "lower/intrinsic/intrinsics.h"
#include "lower/vector/vector.h"

namespace tessera {
namespace vectors {
namespace {

NodeId reduce_mask(Lowering& lowering, Op op, NodeId mask) {
  const NodeId bits = lowering.convert(Op::Bitcast, Type::integer(lowering.type_of(mask).lanes()), mask);
  if (op == Op::Add || op == Op::Xor) return lowering.convert(Op::Trunc, kI1, lowering.unary(Op::Ctpop, bits));
  const bool any = op == Op::Or || op == Op::UMax || op == Op::SMin;
  return any ? lowering.compare(Op::Ne, bits, 0) : lowering.compare(Op::Eq, bits, -1);
}

// None unless the target has an instruction that reduces this vector.
NodeId reduce_natively(Lowering& lowering, Op op, NodeId vector) {
  constexpr std::pair<Op, Service> kServices[] = {{Op::Add, Service::ReduceAdd},
                                                  {Op::SMin, Service::ReduceSMin},
                                                  {Op::SMax, Service::ReduceSMax},
                                                  {Op::UMin, Service::ReduceUMin},
                                                  {Op::UMax, Service::ReduceUMax}};
  const auto* found = std::ranges::find(kServices, op, &std::pair<Op, Service>::first);
  return found == std::end(kServices)
             ? NodeId()
             : use_instruction(lowering, found->second, lowering.type_of(vector).element(), {vector});
}

NodeId reduce(Lowering& lowering, const IntrinsicCall& call, int operation) {
  const auto op = static_cast<Op>(operation);
  const u8 flags = call.type.is_float() ? call.flags & kPoisonFlags : 0;
  if (call.args.size() == 1) return reduce_in_any_order(lowering, op, call.args[0], flags);
  NodeId result = call.args[0];
  if ((flags & kReassociate) != 0)
    return lowering.binary(op, result, reduce_in_any_order(lowering, op, call.args[1], flags));
  for (const NodeId lane : lanes_of(lowering, call.args[1])) result = lowering.binary(op, result, lane);
  return result;
}

NodeId lane_numbers(Lowering& lowering, Type type) {
  const std::span<NodeId> lanes = lowering.arena.array<NodeId>(type.lanes());
  for (unsigned lane = 0; lane < lanes.size(); ++lane) lanes[lane] = lowering.constant(type.element(), lane);
  return build_vector(lowering, type, lanes);
}

NodeId step_vector(Lowering& lowering, const IntrinsicCall& call) { return lane_numbers(lowering, call.type); }

// Lane N is set if base + N < limit, with no wrapping.
NodeId active_lane_mask(Lowering& lowering, const IntrinsicCall& call) {
  const NodeId left = lowering.binary(Op::USubSat, call.args[1], call.args[0]);
  const Type counting = lowering.type_of(left).bits() < 32 ? kI32 : lowering.type_of(left);
  const NodeId count = lowering.binary(Op::UMin, lowering.convert(Op::ZExt, counting, left), call.type.lanes());
  const Type lanes = call.type.with_element(kI32);
  const NodeId limit = splat(lowering, lanes, lowering.convert(Op::Trunc, kI32, count));
  return lowering.compare(Op::Slt, lane_numbers(lowering, lanes), limit);
}

NodeId count_leading_empty_lanes(Lowering& lowering, const IntrinsicCall& call) {
  const NodeId mask =
      is_mask(lowering.type_of(call.args[0])) ? call.args[0] : lowering.compare(Op::Ne, call.args[0], 0);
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

// Each lane goes to the first place not yet filled. One that is not enabled only puts back what was there.
NodeId compress(Lowering& lowering, const IntrinsicCall& call) {
  const Type element = call.type.element();
  const i64 stride = std::bit_ceil(element.store_bytes());
  const Access access = Access::aligned(common_align(kPieceBytes, stride));
  const NodeId slot = lowering.temporary(stride * call.type.lanes(), access.align());
  const std::span<NodeId> lanes = lowering.arena.copy(lanes_of(lowering, lowering.freeze(call.args[2])));
  for (unsigned lane = 0; lane < lanes.size(); ++lane)
    lowering.store(lanes[lane], lowering.offset(slot, lane * stride), access);
  NodeId next = slot;
  for (unsigned lane = 0; lane < lanes.size(); ++lane) {
    const NodeId enabled = lane_of(lowering, call.args[1], lane), old = lowering.load(element, next, access);
    lowering.store(lowering.select(enabled, lane_of(lowering, call.args[0], lane), old), next, access);
    next = lowering.select(enabled, lowering.offset(next, stride), next);
  }
  for (unsigned lane = 0; lane < lanes.size(); ++lane)
    lanes[lane] = lowering.load(element, lowering.offset(slot, lane * stride), access);
  return build_vector(lowering, call.type, lanes);
}

// Where a part of `count` lanes starts in a vector of `lanes`.
unsigned start_of_part(const Lowering& lowering, const IntrinsicCall& call, unsigned count, unsigned lanes) {
  const auto first = static_cast<u64>(lowering[call.args.back()].imm);
  if (first > lanes || first + count > lanes) fail("the index of {} is out of range", call.name);
  return first;
}

NodeId insert_part(Lowering& lowering, const IntrinsicCall& call) {
  const unsigned lanes = call.type.lanes(), count = lowering.type_of(call.args[1]).lanes();
  const unsigned first = start_of_part(lowering, call, count, lanes);
  const NodeId part = shuffle_by(lowering, call.args[1], {}, lanes,
                                 [&](unsigned lane) { return lane - first < count ? i64{lane - first} : -1; });
  return shuffle_by(lowering, call.args[0], part, lanes,
                    [&](unsigned lane) { return lane - first < count ? lanes + lane : lane; });
}

NodeId splice(Lowering& lowering, const IntrinsicCall& call, int from_end) {
  const i64 lanes = call.type.lanes(), index = lowering[call.args[2]].imm;
  const i64 first = from_end != 0 ? lanes - index : index < 0 ? lanes + index : index;
  if (first < 0 || first > lanes) fail("the index of {} is out of range", call.name);
  return shuffle_by(lowering, call.args[0], call.args[1], lanes, [&](unsigned lane) { return first + lane; });
}

NodeId interleave_all(Lowering& lowering, const IntrinsicCall& call) {
  const unsigned ways = call.args.size(), lanes = call.type.lanes();
  if (lowering.type_of(call.args[0]).with_lanes(lanes / ways) != lowering.type_of(call.args[0]) || lanes % ways != 0)
    intrinsics::fail_signature(call);
  NodeId result = lowering.undef(call.type);
  for (unsigned way = 0; way < ways; ++way) {
    const NodeId spread = shuffle_by(lowering, call.args[way], {}, lanes,
                                     [&](unsigned lane) { return lane % ways == way ? i64{lane / ways} : -1; });
    result = shuffle_by(lowering, result, spread, lanes,
                        [&](unsigned lane) { return lane % ways == way ? lanes + lane : lane; });
  }
  return result;
}

NodeId deinterleave(Lowering& lowering, const IntrinsicCall& call) {
  const Type whole = lowering.type_of(call.args[0]);
  const CompositeType& result = lowering.module.composite(call.type);
  if (result.count == 0 || whole.lanes() % result.count != 0) intrinsics::fail_signature(call);
  const std::span<NodeId> members = lowering.arena.array<NodeId>(result.count);
  const unsigned ways = members.size(), lanes = whole.lanes() / ways;
  for (unsigned way = 0; way < ways; ++way) {
    if (lowering.lowered_type(result.member(way)) != whole.with_lanes(lanes)) intrinsics::fail_signature(call);
    members[way] = shuffle_by(lowering, call.args[0], {}, lanes, [&](unsigned lane) { return lane * ways + way; });
  }
  return lowering.append(Op::Parts, call.type, members);
}

NodeId reverse(Lowering& lowering, const IntrinsicCall& call) {
  const unsigned lanes = call.type.lanes();
  return shuffle_by(lowering, call.args[0], {}, lanes, [&](unsigned lane) { return lanes - 1 - lane; });
}

NodeId extract_part(Lowering& lowering, const IntrinsicCall& call) {
  const unsigned lanes = call.type.lanes();
  return slice(lowering, call.args[0], start_of_part(lowering, call, lanes, lowering.type_of(call.args[0]).lanes()),
               lanes);
}

template <NodeId kLower(Lowering&, const IntrinsicCall&)>
NodeId plain(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  return kLower(lowering, call);
}

struct Row {
  std::string_view stem;
  // A letter for the result and for each argument. One is the subject: V, any vector, or I or F, one of integers or
  // floats. T is its type and E its element's; M is a mask and P are pointers with its lanes; W is any vector of its
  // elements. p is a pointer, i an integer, c a constant one, m a mask, s a struct, - nothing, and = repeats the type
  // before it. A final + stands for any number of =.
  std::string_view signature;
  intrinsics::Handler* handler;
  int detail = 0;
};

constexpr Row reduction(std::string_view stem, std::string_view signature, Op op) {
  return {stem, signature, reduce, static_cast<int>(op)};
}

constexpr Row kRows[] = {
    reduction("vector.reduce.add", "EI", Op::Add),
    reduction("vector.reduce.mul", "EI", Op::Mul),
    reduction("vector.reduce.and", "EI", Op::And),
    reduction("vector.reduce.or", "EI", Op::Or),
    reduction("vector.reduce.xor", "EI", Op::Xor),
    reduction("vector.reduce.smin", "EI", Op::SMin),
    reduction("vector.reduce.smax", "EI", Op::SMax),
    reduction("vector.reduce.umin", "EI", Op::UMin),
    reduction("vector.reduce.umax", "EI", Op::UMax),
    reduction("vector.reduce.fadd", "EEF", Op::FAdd),
    reduction("vector.reduce.fmul", "EEF", Op::FMul),
    reduction("vector.reduce.fmin", "EF", Op::MinNum),
    reduction("vector.reduce.fmax", "EF", Op::MaxNum),
    reduction("vector.reduce.fminimum", "EF", Op::Minimum),
    reduction("vector.reduce.fmaximum", "EF", Op::Maximum),
    {"masked.load", "VpMT", lower_masked, kConsecutive},
    {"masked.load", "VpcMT", lower_masked, kConsecutive},
    {"masked.store", "-VpM", lower_masked, kConsecutive},
    {"masked.store", "-VpcM", lower_masked, kConsecutive},
    {"masked.gather", "VPMT", lower_masked, kScattered},
    {"masked.gather", "VPcMT", lower_masked, kScattered},
    {"masked.scatter", "-VPM", lower_masked, kScattered},
    {"masked.scatter", "-VPcM", lower_masked, kScattered},
    {"masked.expandload", "VpMT", lower_masked, kCompressed},
    {"masked.compressstore", "-VpM", lower_masked, kCompressed},
    {"vector.compress", "VTMT", plain<compress>},
    {"vector.reverse", "VT", plain<reverse>},
    {"vector.extract.last.active", "EVME", plain<last_active_lane>},
    {"vector.extract", "VWc", plain<extract_part>},
    {"vector.insert", "VTWc", plain<insert_part>},
    {"vector.splice.right", "VTTc", splice, 1},
    {"vector.splice", "VTTc", splice},
    {"vector.interleave", "VW+", plain<interleave_all>},
    {"vector.deinterleave", "sV", plain<deinterleave>},
    {"stepvector", "I", plain<step_vector>},
    {"get.active.lane.mask", "mi=", plain<active_lane_mask>},
    {"cttz.elts", "iIc", plain<count_leading_empty_lanes>},
};

// Whether `name` is `stem`, with or without a number of ways and type suffixes.
bool is_named(std::string_view name, std::string_view stem) {
  if (!name.starts_with(stem)) return false;
  const char next = name.size() == stem.size() ? '.' : name[stem.size()];
  return next == '.' || (next >= '2' && next <= '8');
}

bool has_signature(const Lowering& lowering, const IntrinsicCall& call, std::string_view letters) {
  const size_t count = call.args.size() + 1;
  if (letters.ends_with('+') ? count < letters.size() : count != letters.size()) return false;
  const auto type_at = [&](size_t index) { return index == 0 ? call.type : lowering.type_of(call.args[index - 1]); };
  const Type subject = type_at(std::min(letters.find_first_of("VIFm"), count - 1)), pointer = lowering.target.pointer;
  const auto is_right = [&](size_t index) {
    const Type type = type_at(index);
    switch (letters[std::min(index, letters.size() - 1)]) {
      case 'V': return type.is_vector();
      case 'I': return type.is_vector() && type.is_integer();
      case 'F': return type.is_vector() && type.is_float();
      case 'm': return type.is_vector() && is_mask(type);
      case 'T': return type == subject;
      case 'E': return type == subject.element();
      case 'M': return type == subject.with_element(kI1);
      case 'P': return type == subject.with_element(pointer);
      case 'W': return type.is_vector() && type.element() == subject.element();
      case 'p': return type == pointer;
      case 'i': return type.is_integer() && !type.is_vector();
      case 'c': return type.is_integer() && lowering[call.args[index - 1]].op == Op::Const;
      case 's': return type.is_composite();
      case '-': return type.is_void();
      default: return type == type_at(index - 1);
    }
  };
  for (size_t index = 0; index < count; ++index)
    if (!is_right(index)) return false;
  return true;
}

}  // namespace

// Folds the vector in half until one lane is left. A lane that has no partner joins in at the end.
NodeId reduce_in_any_order(Lowering& lowering, Op op, NodeId vector, u8 flags) {
  if (is_mask(lowering.type_of(vector))) return reduce_mask(lowering, op, vector);
  const auto apply = [&](NodeId a, NodeId b) { return lowering.make(op, lowering.type_of(a), {a, b}, 0, flags); };
  NodeId rest;
  for (unsigned lanes = lowering.type_of(vector).lanes(); lanes > 1; lanes /= 2) {
    if (const NodeId result =
            lanes == lowering.type_of(vector).lanes() ? reduce_natively(lowering, op, vector) : NodeId())
      return rest ? apply(result, rest) : result;
    if (lanes % 2 != 0) {
      const NodeId last = lane_of(lowering, vector, lanes - 1);
      rest = rest ? apply(rest, last) : last;
    }
    // A vector of one lane is a scalar, so the last step keeps two.
    const unsigned half = lanes / 2, kept = half == 1 ? 2 : half;
    const NodeId first = slice(lowering, vector, 0, kept);
    vector = apply(first, shuffle_by(lowering, vector, {}, kept,
                                     [&](unsigned lane) { return lane < half ? i64{half + lane} : -1; }));
  }
  const NodeId result = lane_of(lowering, vector, 0);
  return rest ? apply(result, rest) : result;
}
}  // namespace vectors

std::optional<NodeId> lower_vector_intrinsic(Lowering& lowering, const IntrinsicCall& call) {
  std::string_view name = call.name;
  for (const std::string_view prefix : {"llvm.", "experimental."})
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  bool is_known = false;
  for (const vectors::Row& row : vectors::kRows) {
    if (!vectors::is_named(name, row.stem)) continue;
    if (vectors::has_signature(lowering, call, row.signature)) return row.handler(lowering, call, row.detail);
    is_known = true;
  }
  if (is_known) intrinsics::fail_signature(call);
  return std::nullopt;
}

}  // namespace tessera
