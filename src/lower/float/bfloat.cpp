// A bfloat is the upper half of a float. No target has it as a legal type, so it is computed on as a float, a whole
// vector at a time. A float has over twice the digits, even among the subnormal numbers, so an operation that is
// rounded to it first gives what one rounding would. That does not hold for a conversion or a fused multiply-add.
#include <array>

#include "lower/float/floats.h"
#include "lower/hooks.h"

namespace tessera {
namespace {

constexpr unsigned kDroppedBits = 16;

// Adds just under half a unit, and the last bit too, so that a tie goes to the even side.
NodeId round_float(Lowering& lowering, Type to, NodeId value) {
  const FloatFormat format = FloatFormat::of(kF32);
  const NodeId bits = bits_of(lowering, value);
  const NodeId odd = lowering.binary(Op::And, lowering.binary(Op::LShr, bits, kDroppedBits), 1);
  const NodeId sum = lowering.binary(Op::Add, lowering.binary(Op::Add, bits, odd), (1 << (kDroppedBits - 1)) - 1);
  const NodeId magnitude = lowering.binary(Op::And, bits, static_cast<i64>(format.sign() - 1));
  const NodeId is_nan = lowering.compare(Op::Sgt, magnitude, static_cast<i64>(format.infinity()));
  const NodeId chosen = lowering.select(is_nan, lowering.binary(Op::Or, bits, static_cast<i64>(format.quiet())), sum);
  const NodeId upper = lowering.binary(Op::LShr, chosen, kDroppedBits);
  return lowering.convert(Op::Bitcast, to, lowering.convert(Op::Trunc, to.as_integer(), upper));
}

NodeId round_to_bfloat(Lowering& lowering, Type to, NodeId value) {
  if (lowering.type_of(value).element() == kF32) return round_float(lowering, to, value);
  return to.is_vector() ? NodeId() : truncate_to_short(lowering, to, value);
}

NodeId fuse_bfloats(Lowering& lowering, const Node& node) {
  std::array<NodeId, 3> wide;
  for (size_t i = 0; i < wide.size(); ++i)
    wide[i] = lowering.convert(Op::FpExt, node.type.with_element(kF64), node.arg[i]);
  const auto [product, addend] = bring_close_for_bfloat(lowering, lowering.binary(Op::FMul, wide[0], wide[1]), wide[2]);
  return lowering.convert(Op::FpTrunc, node.type, lowering.binary(Op::FAdd, product, addend));
}

NodeId compute_as_floats(Lowering& lowering, const Node& node) {
  if (node.type.is_vector() && lowering.target.lowering->facts.vectors_flush_subnormals) return {};
  Vec<NodeId> args(lowering.arena);
  for (const NodeId arg : lowering.args(node)) args.push_back(extend_bfloat(lowering, arg));
  const Type type = node.type.is_bfloat() ? node.type.with_element(kF32) : node.type;
  const NodeId result = lowering.make(node.op, type, args, node.imm, node.flags & kPoisonFlags);
  return lowering.convert(Op::FpTrunc, node.type, result);
}

}  // namespace

NodeId extend_bfloat(Lowering& lowering, NodeId value) {
  const Type type = lowering.type_of(value);
  const NodeId bits = lowering.convert(Op::ZExt, type.with_element(kI32), bits_of(lowering, value));
  return lowering.convert(Op::Bitcast, type.with_element(kF32), lowering.binary(Op::Shl, bits, kDroppedBits));
}

// Clears the bits beyond a float's precision, and sets the last one that is kept if any of them was set. In two's
// complement that gives the odd neighbour, whatever the sign.
NodeId shorten_for_bfloat(Lowering& lowering, NodeId value, bool is_signed) {
  const Type type = lowering.type_of(value);
  const unsigned precision = FloatFormat::of(kF32).precision;
  if (type.bits() <= precision) return value;
  const NodeId magnitude = is_signed ? lowering.unary(Op::Abs, value) : value;
  const NodeId zeros = lowering.unary(Op::CtlzNonzero, lowering.binary(Op::Or, magnitude, 1));
  const NodeId most_lost = lowering.binary(Op::LShr, lowering.constant(type, -1), precision);
  const NodeId lost = lowering.binary(Op::LShr, most_lost, zeros);
  const NodeId carry = lowering.binary(Op::Add, lowering.binary(Op::And, value, lost), lost);
  const NodeId marked = lowering.binary(Op::Or, value, carry);
  return lowering.binary(Op::And, marked, lowering.binary(Op::Xor, lost, -1));
}

// One that is far smaller than the other only breaks a tie, which it still does when it is raised to 2^-30 of it.
std::array<NodeId, 2> bring_close_for_bfloat(Lowering& lowering, NodeId a, NodeId b) {
  constexpr i64 kDistance = i64{30} << 52;
  const auto raise = [&](NodeId value, NodeId other) {
    const NodeId bits = bits_of(lowering, value), size = lowering.binary(Op::And, bits, INT64_MAX);
    const NodeId least =
        lowering.binary(Op::Sub, lowering.binary(Op::And, bits_of(lowering, other), INT64_MAX), kDistance);
    const NodeId sign = lowering.binary(Op::And, bits, INT64_MIN);
    const NodeId raised = lowering.binary(Op::Or, lowering.binary(Op::SMax, size, least), sign);
    const NodeId chosen = lowering.select(lowering.compare(Op::Eq, size, 0), bits, raised);
    return lowering.convert(Op::Bitcast, lowering.type_of(value), chosen);
  };
  return {raise(a, b), raise(b, a)};
}

NodeId legalise_bfloat(Lowering& lowering, const Node& node) {
  const bool converts = node.op >= Op::FpTrunc && node.op <= Op::UiToFp;
  if (!converts && !is_float_compare(node.op) && (node.op < Op::FAdd || node.op > Op::Math)) return {};
  const NodeId first = node.arg[0];
  if (!node.type.is_bfloat() && !lowering.type_of(first).is_bfloat()) return {};
  switch (node.op) {
    case Op::FNeg:
    case Op::FAbs:
    case Op::CopySign: return change_sign(lowering, node);
    case Op::Fma: return fuse_bfloats(lowering, node);
    case Op::FMulAdd: return lowering.binary(Op::FAdd, lowering.binary(Op::FMul, first, node.arg[1]), node.arg[2]);
    case Op::FpExt: return lowering.convert(Op::FpExt, node.type, extend_bfloat(lowering, first));
    case Op::FpTrunc: return round_to_bfloat(lowering, node.type, first);
    case Op::SiToFp:
    case Op::UiToFp: {
      const NodeId shortened = shorten_for_bfloat(lowering, first, node.op == Op::SiToFp);
      return round_float(lowering, node.type, lowering.make(node.op, node.type.with_element(kF32), {shortened}));
    }
    default: return compute_as_floats(lowering, node);
  }
}

}  // namespace tessera
