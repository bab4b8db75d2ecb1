// NEON intrinsics that the IR's own operations can express.
#include <algorithm>

#include "lower/calling_state.h"
#include "lower/intrinsics.h"
#include "lower/vector.h"
#include "targets/aarch64/lowering_hooks.h"

namespace tessera::aarch64 {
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
  if (!call.type.is_composite() || call.args.size() != 1 || lowering.type_of(call.args[0]) != kI64)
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

NodeId store_interleaved(Lowering& lowering, const IntrinsicCall& call, int ways) {
  const unsigned lanes = operand_type(lowering, call, ways + 1, ways).lanes();
  if (lowering.type_of(call.args[ways]) != kI64) fail_signature(call);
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
    {"ld2", load_interleaved, 2},
    {"ld3", load_interleaved, 3},
    {"ld4", load_interleaved, 4},
    {"st2", store_interleaved, 2},
    {"st3", store_interleaved, 3},
    {"st4", store_interleaved, 4},
    {"addp", add_neighbours},
    {"faddp", add_neighbours},
    row("vsli", shift_and_insert, Op::Shl),
    row("vsri", shift_and_insert, Op::LShr),
    row("smull", multiply_long, Op::SExt),
    row("umull", multiply_long, Op::ZExt),
    row("abs", lane_by_lane, Op::Abs),
    row("smax", lane_by_lane, Op::SMax),
    row("smin", lane_by_lane, Op::SMin),
    row("umax", lane_by_lane, Op::UMax),
    row("umin", lane_by_lane, Op::UMin),
    row("fmax", lane_by_lane, Op::Maximum),
    row("fmin", lane_by_lane, Op::Minimum),
};

}  // namespace

std::optional<NodeId> lower_neon_intrinsic(Lowering& lowering, const IntrinsicCall& call) {
  constexpr std::string_view kPrefix = "llvm.aarch64.neon.";
  if (!call.name.starts_with(kPrefix)) return std::nullopt;
  for (const Row& each : kRows)
    if (is_named(call.name.substr(kPrefix.size()), each.stem)) return each.handler(lowering, call, each.detail);
  return std::nullopt;
}

}  // namespace tessera::aarch64
