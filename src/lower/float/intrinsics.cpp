// The mathematical intrinsics, and the floating-point environment.
#include "lower/intrinsic/intrinsics.h"
#include "lower/build/runtime.h"
#include "lower/float/floats.h"
#include "lower/float/strict.h"
#include "support/error.h"

namespace tessera::intrinsics {
namespace {

// No library has these functions for half or bfloat.
NodeId widen_short(Lowering& lowering, NodeId value) {
  return lowering.type_of(value).is_short_float() ? lowering.convert(Op::FpExt, kF32, value) : value;
}

NodeId like_first_argument(Lowering& lowering, const IntrinsicCall& call, NodeId value) {
  return lowering.convert(Op::FpTrunc, lowering.type_of(call.args[0]), value);
}

NodeId one(Lowering& lowering, Type type) {
  return constant_from_bits(lowering, type, FloatFormat::of(type).power_of_two(0));
}

// Memory for a value that a library routine gives or takes through a pointer.
struct Cell {
  Cell(Lowering& owner, Type held, u32 least_size = 0)
      : lowering(owner), type(held), access(Access::aligned(held.bits() > 64 ? 16 : 8)) {
    const u64 size = align_up(held.store_bytes(), access.align());
    address = owner.temporary(size > least_size ? size : least_size, access.align());
  }
  NodeId load() const { return lowering.load(type, address, access); }
  void store(NodeId value) const { lowering.store(value, address, access); }

  Lowering& lowering;
  Type type;
  Access access;
  NodeId address;
};

// Calls a libm function that gives a second result through its last argument.
NodeId call_with_two_results(Lowering& lowering, std::string_view function, NodeId value, const Cell& second) {
  const Type type = lowering.type_of(value);
  const NodeId args[] = {value, second.address};
  return call_libm(lowering, function, type, type, args);
}

// By repeated squaring, in the order in which the runtime's routine multiplies.
NodeId multiply_out(Lowering& lowering, NodeId base, i64 exponent) {
  NodeId product;
  for (u64 rest = exponent < 0 ? -exponent : exponent; rest != 0; rest >>= 1) {
    if ((rest & 1) != 0) product = product ? lowering.binary(Op::FMul, product, base) : base;
    if (rest > 1) base = lowering.binary(Op::FMul, base, base);
  }
  const NodeId unit = one(lowering, lowering.type_of(base));
  return exponent < 0 ? lowering.binary(Op::FDiv, unit, product) : product ? product : unit;
}

constexpr u32 kMostStateBytes = 32;  // of a fenv_t or a femode_t

void change_state(Lowering& lowering, int state, bool saves, NodeId address) {
  const Service service = saves ? Service::SaveEnvironment : Service::LoadEnvironment;
  if (const std::optional<Op> op = state == kEnvironment ? lowering.target.op_for(service) : std::nullopt) {
    lowering.make(*op, kVoid, {address});
  } else {
    call_runtime(lowering, {saves ? "feget" : "feset", state == kEnvironment ? "env" : "mode"}, kI32, {address});
  }
}

}  // namespace

NodeId math(Lowering& lowering, const IntrinsicCall& call, int detail) {
  return lowering.make(Op::Math, lowering.type_of(call.args[0]), call.args, detail);
}

NodeId integer_power(Lowering& lowering, const IntrinsicCall& call, int detail) {
  const NodeId exponent = lowering.resize(Op::SExt, kI32, call.args[1]);
  const std::optional<i64> known = lowering.constant_value(exponent);
  if (known && !lowering.info.min_size && detail != kAlwaysCalls) return multiply_out(lowering, call.args[0], *known);
  const NodeId base = widen_short(lowering, call.args[0]);
  const Type type = lowering.type_of(base);
  return like_first_argument(lowering, call,
                             call_runtime(lowering, {"__powi", mode_name(type), "2"}, type, {base, exponent}, true));
}

NodeId scale_by_power(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  NodeId exponent = call.args[1];
  if (lowering.type_of(exponent).bits() > 32)
    exponent = lowering.binary(Op::SMax, lowering.binary(Op::SMin, exponent, INT32_MAX), INT32_MIN);
  const NodeId args[] = {widen_short(lowering, call.args[0]), lowering.resize(Op::SExt, kI32, exponent)};
  const Type type = lowering.type_of(args[0]);
  return like_first_argument(lowering, call, call_libm(lowering, "ldexp", type, type, args));
}

NodeId split_exponent(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  if (!call.type.is_composite() || lowering.module.composite(call.type).count != 2) fail_signature(call);
  const Type integer = lowering.module.composite(call.type).member(1);
  if (!integer.is_integer()) fail_signature(call);
  const Cell exponent(lowering, kI32);
  const NodeId fraction = call_with_two_results(lowering, "frexp", widen_short(lowering, call.args[0]), exponent);
  const NodeId loaded = lowering.resize(Op::SExt, integer.element(), exponent.load());
  return pair(lowering, call, like_first_argument(lowering, call, fraction), loaded);
}

NodeId split_fraction(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const NodeId value = widen_short(lowering, call.args[0]);
  const Cell whole(lowering, lowering.type_of(value));
  const NodeId fraction = like_first_argument(lowering, call, call_with_two_results(lowering, "modf", value, whole));
  return pair(lowering, call, fraction, like_first_argument(lowering, call, whole.load()));
}

NodeId sine_and_cosine(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const NodeId angle = widen_short(lowering, call.args[0]);
  const Type type = lowering.type_of(angle);
  const Cell sine(lowering, type), cosine(lowering, type);
  const NodeId args[] = {angle, sine.address, cosine.address};
  call_libm(lowering, "sincos", type, kVoid, args);
  const NodeId first = like_first_argument(lowering, call, sine.load());
  return pair(lowering, call, first, like_first_argument(lowering, call, cosine.load()));
}

NodeId canonicalise(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const Type type = lowering.type_of(call.args[0]);
  const NodeId args[] = {call.args[0], one(lowering, type)};
  return lowering.info.global.attrs->strict_fp ? strict::make(lowering, Op::FMul, type, args)
                                               : lowering.make(Op::FMul, type, args);
}

NodeId classify(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  return test_float_class(lowering, call.args[0], lowering[call.args[1]].imm);
}

NodeId to_half_bits(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  if (const Type from = lowering.type_of(call.args[0]); from.is_vector() || from == kBF16) fail_signature(call);
  return bits_of(lowering, lowering.convert(Op::FpTrunc, kF16, call.args[0]));
}

NodeId from_half_bits(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  if (lowering.type_of(call.args[0]) != kI16 || !call.type.is_float() || call.type.is_vector() || call.type == kBF16)
    fail_signature(call);
  return lowering.convert(Op::FpExt, call.type, lowering.convert(Op::Bitcast, kF16, call.args[0]));
}

NodeId get_float_state(Lowering& lowering, const IntrinsicCall& call, int detail) {
  if (!call.type.is_integer() || call.type.is_vector()) fail_signature(call);
  const Cell state(lowering, call.type, kMostStateBytes);
  change_state(lowering, detail, /*saves=*/true, state.address);
  return state.load();
}

NodeId set_float_state(Lowering& lowering, const IntrinsicCall& call, int detail) {
  const Cell state(lowering, lowering.type_of(call.args[0]), kMostStateBytes);
  // What the value is too short to hold stays as it is.
  if (state.type.store_bytes() < kMostStateBytes) change_state(lowering, detail, /*saves=*/true, state.address);
  state.store(call.args[0]);
  change_state(lowering, detail, /*saves=*/false, state.address);
  return {};
}

NodeId reset_float_state(Lowering& lowering, const IntrinsicCall& call, int detail) {
  if (const std::optional<Op> op = find_target_op(lowering.target, call.name)) return lowering.make(*op, kVoid, {});
  // The C library's FE_DFL_ENV and FE_DFL_MODE.
  const NodeId initial = lowering.constant(lowering.target.pointer, -1);
  call_runtime(lowering, {detail == kEnvironment ? "fesetenv" : "fesetmode"}, kI32, {initial});
  return {};
}

}  // namespace tessera::intrinsics
