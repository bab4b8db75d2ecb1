#include "lower/neon_intrinsics.h"

#include <algorithm>

#include "lower/calling_state.h"
#include "lower/intrinsics.h"
#include "lower/vector.h"

namespace tessera {
namespace {

using intrinsics::fail_signature;
using vectors::shuffle_by;

// The call must have `count` arguments, of which the first `alike` are vectors of one type, which is returned.
Type operand_type(const Lowering& lowering, const IntrinsicCall& call, size_t count, size_t alike) {
  if (call.args.size() != count) fail_signature(call);
  const Type type = lowering.type_of(call.args[0]);
  const auto differs = [&](NodeId arg) { return lowering.type_of(arg) != type; };
  if (!type.is_vector() || (type.total_bits() != 64 && type.total_bits() != 128) ||
      std::ranges::any_of(call.args.first(alike), differs))
    fail_signature(call);
  return type;
}

NodeId load_interleaved(Lowering& lowering, const IntrinsicCall& call, int ways) {
  if (!call.type.is_composite() || call.args.empty() || lowering.type_of(call.args[0]) != lowering.target.pointer)
    fail_signature(call);
  const CompositeType& result = lowering.module.composite(call.type);
  const Type type = result.count == static_cast<u64>(ways) ? lowering.lowered_type(result.member(0)) : kVoid;
  if (!type.is_vector() || type.total_bits() > 128) fail_signature(call);
  const NodeId all = lowering.load(type.with_lanes(type.lanes() * ways), call.args[0], {});
  const std::span<NodeId> members = lowering.arena.array<NodeId>(ways);
  for (int way = 0; way < ways; ++way)
    members[way] = shuffle_by(lowering, all, {}, type.lanes(), [&](unsigned lane) { return lane * ways + way; });
  return lowering.append(Op::Parts, call.type, members);
}

NodeId load_whole(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  if (!call.type.is_vector() || call.args.empty() || lowering.type_of(call.args[0]) != lowering.target.pointer)
    fail_signature(call);
  return lowering.load(call.type, call.args[0], {});
}

NodeId store_interleaved(Lowering& lowering, const IntrinsicCall& call, int ways) {
  const unsigned lanes = operand_type(lowering, call, ways + 1, ways).lanes();
  if (lowering.type_of(call.args[ways]) != lowering.target.pointer) fail_signature(call);
  const auto join = [&](int first) {
    return shuffle_by(lowering, call.args[std::min(first, ways - 1)], call.args[std::min(first + 1, ways - 1)],
                      2 * lanes, [](unsigned lane) { return lane; });
  };
  const NodeId low = join(0), high = join(2);
  lowering.store(
      shuffle_by(lowering, low, high, lanes * ways, [&](unsigned lane) { return lane % ways * lanes + lane / ways; }),
      call.args[ways], {});
  return {};
}

// 32-bit ARM has the address first, and an alignment last.
NodeId store_at_first(Lowering& lowering, const IntrinsicCall& call, int ways) {
  if (call.args.size() != ways + size_t{2}) fail_signature(call);
  const std::span<NodeId> args = lowering.arena.copy(call.args.first(ways + 1));
  std::ranges::rotate(args, args.begin() + 1);
  IntrinsicCall reordered = call;
  reordered.args = args;
  return store_interleaved(lowering, reordered, ways);
}

// The second operand, shifted, replaces as much of the first as it still covers.
NodeId shift_and_insert(Lowering& lowering, const IntrinsicCall& call, int shift) {
  const Type type = operand_type(lowering, call, 3, 2);
  const u64 count = lowering.constant_value(call.args[2]).value_or(-1), ones = low_bits(type.bits());
  if (!type.is_integer() || count > type.bits()) fail_signature(call);
  if (count == type.bits()) return call.args[0];
  const Op op = static_cast<Op>(shift);
  const NodeId kept =
      lowering.binary(Op::And, call.args[0], static_cast<i64>(~(op == Op::Shl ? ones << count : ones >> count)));
  return lowering.binary(Op::Or, kept, lowering.binary(op, call.args[1], static_cast<i64>(count)));
}

// The count is a vector, which is negative for a shift to the right.
NodeId shift_either_way_and_insert(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  operand_type(lowering, call, 3, 3);
  const std::optional<i64> count = lowering.constant_value(vectors::lane_of(lowering, call.args[2], 0));
  if (!count || !fits_signed(*count, 8)) fail_signature(call);
  const NodeId args[] = {call.args[0], call.args[1], lowering.constant(kI32, std::abs(*count))};
  IntrinsicCall by_number = call;
  by_number.args = args;
  return shift_and_insert(lowering, by_number, static_cast<int>(*count < 0 ? Op::LShr : Op::Shl));
}

NodeId multiply_long(Lowering& lowering, const IntrinsicCall& call, int extension) {
  const Type type = operand_type(lowering, call, 2, 2), wide = type.with_element(Type::integer(2 * type.bits()));
  if (!type.is_integer()) fail_signature(call);
  const NodeId first = lowering.convert(static_cast<Op>(extension), wide, call.args[0]);
  return lowering.binary(Op::Mul, first, lowering.convert(static_cast<Op>(extension), wide, call.args[1]));
}

NodeId lane_by_lane(Lowering& lowering, const IntrinsicCall& call, int detail) {
  const Op op = static_cast<Op>(detail);
  const size_t count = op == Op::Abs ? 1 : 2;
  const Type type = operand_type(lowering, call, count, count);
  if (type.is_float() != (op >= Op::FAdd)) fail_signature(call);
  return lowering.make(op, type, call.args);
}

NodeId add_neighbours(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const Type type = operand_type(lowering, call, 2, 2);
  const auto every_other = [&](unsigned first) {
    return shuffle_by(lowering, call.args[0], call.args[1], type.lanes(),
                      [&](unsigned lane) { return 2 * lane + first; });
  };
  const NodeId even = every_other(0);
  return lowering.binary(type.is_float() ? Op::FAdd : Op::Add, even, every_other(1));
}

struct Row {
  std::string_view stem;
  intrinsics::Handler* handler;
  int detail = 0;
};

constexpr Row row(std::string_view stem, intrinsics::Handler* handler, Op op) {
  return {stem, handler, static_cast<int>(op)};
}

constexpr Row kRows[] = {
    {"aarch64.neon.ld2", load_interleaved, 2},
    {"aarch64.neon.ld3", load_interleaved, 3},
    {"aarch64.neon.ld4", load_interleaved, 4},
    {"aarch64.neon.st2", store_interleaved, 2},
    {"aarch64.neon.st3", store_interleaved, 3},
    {"aarch64.neon.st4", store_interleaved, 4},
    {"aarch64.neon.addp", add_neighbours},
    {"aarch64.neon.faddp", add_neighbours},
    row("aarch64.neon.vsli", shift_and_insert, Op::Shl),
    row("aarch64.neon.vsri", shift_and_insert, Op::LShr),
    row("aarch64.neon.smull", multiply_long, Op::SExt),
    row("aarch64.neon.umull", multiply_long, Op::ZExt),
    row("aarch64.neon.abs", lane_by_lane, Op::Abs),
    row("aarch64.neon.smax", lane_by_lane, Op::SMax),
    row("aarch64.neon.smin", lane_by_lane, Op::SMin),
    row("aarch64.neon.umax", lane_by_lane, Op::UMax),
    row("aarch64.neon.umin", lane_by_lane, Op::UMin),
    row("aarch64.neon.fmax", lane_by_lane, Op::Maximum),
    row("aarch64.neon.fmin", lane_by_lane, Op::Minimum),
    {"arm.neon.vld1", load_whole},
    {"arm.neon.vld2", load_interleaved, 2},
    {"arm.neon.vld3", load_interleaved, 3},
    {"arm.neon.vld4", load_interleaved, 4},
    {"arm.neon.vst1", store_at_first, 1},
    {"arm.neon.vst2", store_at_first, 2},
    {"arm.neon.vst3", store_at_first, 3},
    {"arm.neon.vst4", store_at_first, 4},
    {"arm.neon.vpadd", add_neighbours},
    {"arm.neon.vshiftins", shift_either_way_and_insert},
    row("arm.neon.vmulls", multiply_long, Op::SExt),
    row("arm.neon.vmullu", multiply_long, Op::ZExt),
    row("arm.neon.vabs", lane_by_lane, Op::Abs),
    row("arm.neon.vmaxs", lane_by_lane, Op::SMax),
    row("arm.neon.vmins", lane_by_lane, Op::SMin),
    row("arm.neon.vmaxu", lane_by_lane, Op::UMax),
    row("arm.neon.vminu", lane_by_lane, Op::UMin),
};

}  // namespace

std::optional<NodeId> lower_neon_intrinsic(Lowering& lowering, const IntrinsicCall& call, std::string_view family) {
  constexpr std::string_view kPrefix = "llvm.";
  if (!call.name.starts_with(family)) return std::nullopt;
  for (const Row& each : kRows)
    if (is_named(call.name.substr(kPrefix.size()), each.stem)) return each.handler(lowering, call, each.detail);
  return std::nullopt;
}

}  // namespace tessera
