// Conversions from half, and to half or bfloat, as integer operations. Runtime libraries lack the routines, or disagree
// on how to call them.
#include "lower/float/floats.h"

namespace tessera {
namespace {

constexpr i64 kSign = 0x8000, kInfinity = 0x7c00, kQuiet = 0x0200;
constexpr unsigned kFloatFraction = 23, kSpare = 13;

}  // namespace

NodeId shift_with_sticky_bit(Lowering& lowering, NodeId value, NodeId count) {
  const NodeId kept = lowering.binary(Op::LShr, value, count);
  const NodeId has_lost = lowering.compare(Op::Ne, lowering.binary(Op::Shl, kept, count), value);
  return lowering.binary(Op::Or, kept, lowering.convert(Op::ZExt, lowering.type_of(value), has_lost));
}

NodeId extend_half(Lowering& lowering, NodeId value, bool quiets) {
  const auto number = [&](i64 bits) { return lowering.constant(kI32, bits); };
  const NodeId bits = lowering.convert(Op::ZExt, kI32, bits_of(lowering, value));
  const NodeId magnitude = lowering.binary(Op::And, bits, kSign - 1);

  // A subnormal number moves up until its leading one is in the exponent, which goes down by as much.
  const NodeId zeros = lowering.unary(Op::CtlzNonzero, lowering.binary(Op::Or, magnitude, 1));
  const NodeId places = lowering.binary(Op::USubSat, zeros, 21);
  const NodeId normal = lowering.binary(Op::Shl, lowering.binary(Op::Shl, magnitude, kSpare), places);
  const NodeId rebias = lowering.binary(Op::Shl, lowering.binary(Op::Sub, number(127 - 15), places), kFloatFraction);
  const NodeId nonzero = lowering.binary(Op::Add, normal, rebias);
  NodeId result = lowering.select(lowering.compare(Op::Eq, magnitude, 0), magnitude, nonzero);

  const auto set_from = [&](i64 least, i64 mask) {
    const NodeId is_reached = lowering.binary(Op::AShr, lowering.binary(Op::Sub, number(least - 1), magnitude), 31);
    result = lowering.binary(Op::Or, result, lowering.binary(Op::And, is_reached, mask));
  };
  set_from(kInfinity, static_cast<i64>(FloatFormat::of(kF32).infinity()));
  if (quiets) set_from(kInfinity + 1, kQuiet << kSpare);
  const NodeId sign = lowering.binary(Op::Shl, lowering.binary(Op::And, bits, kSign), 16);
  return lowering.convert(Op::Bitcast, kF32, lowering.binary(Op::Or, result, sign));
}

UnroundedShort take_apart_as_short(Lowering& lowering, Type to, NodeId value) {
  const FloatFormat format = FloatFormat::of(lowering.type_of(value)), narrow = FloatFormat::of(to);
  const unsigned spare = kFloatFraction - narrow.significand_bits();
  const NodeId bits = bits_of(lowering, value);
  const auto field = [&](NodeId shifted, unsigned width) {
    return lowering.binary(Op::And, lowering.convert(Op::Trunc, kI32, shifted), static_cast<i64>(low_bits(width)));
  };
  const NodeId exponent = field(lowering.binary(Op::LShr, bits, format.significand_bits()), format.exponent_bits);
  NodeId fraction = bits;
  if (const unsigned excess = format.precision - 1 - kFloatFraction; excess != 0)
    fraction = shift_with_sticky_bit(lowering, bits, lowering.constant(lowering.type_of(bits), excess));
  fraction = field(fraction, kFloatFraction);
  const NodeId is_normal = lowering.convert(Op::ZExt, kI32, lowering.compare(Op::Ne, exponent, 0));
  const NodeId significand = lowering.binary(Op::Or, fraction, lowering.binary(Op::Shl, is_normal, kFloatFraction));

  // Counted from the least normal exponent of the result. The leading one adds one to it. A subnormal number has the
  // scale of exponent 1, which matters only if the two formats reach equally far.
  const NodeId scale = format.bias() == narrow.bias() ? lowering.binary(Op::UMax, exponent, 1) : exponent;
  const NodeId above = lowering.binary(Op::Sub, scale, format.bias() - narrow.bias() + 1);
  const NodeId raised = lowering.binary(Op::SMax, above, 0);
  const NodeId down = lowering.binary(Op::UMin, lowering.binary(Op::Sub, raised, above), 31);
  const NodeId upper =
      lowering.binary(Op::Shl, lowering.binary(Op::UMin, raised, 2 * narrow.bias() + 1), kFloatFraction);
  const NodeId magnitude = lowering.binary(Op::Add, upper, shift_with_sticky_bit(lowering, significand, down));
  const NodeId top = lowering.binary(Op::LShr, bits, lowering.type_of(bits).bits() - 16);
  return {.type = to,
          .spare_bits = spare,
          .sign = lowering.binary(Op::And, lowering.convert(Op::Trunc, kI32, top), kSign),
          .is_finite = lowering.compare(Op::Ne, exponent, static_cast<i64>(low_bits(format.exponent_bits))),
          .magnitude = lowering.binary(Op::UMin, magnitude, static_cast<i64>(narrow.infinity() << spare)),
          .fraction = fraction};
}

NodeId join_as_short(Lowering& lowering, const UnroundedShort& parts, NodeId rounded) {
  const FloatFormat format = FloatFormat::of(parts.type);
  const auto infinity = static_cast<i64>(format.infinity()), quiet = static_cast<i64>(format.quiet());
  const NodeId payload = lowering.binary(Op::LShr, parts.fraction, parts.spare_bits);
  const NodeId nan = lowering.binary(Op::Or, payload, infinity | quiet);
  const NodeId is_nan = lowering.compare(Op::Ne, parts.fraction, 0);
  const NodeId special = lowering.select(is_nan, nan, lowering.constant(kI32, infinity));
  const NodeId bits = lowering.binary(Op::Or, lowering.select(parts.is_finite, rounded, special), parts.sign);
  return lowering.convert(Op::Bitcast, parts.type, lowering.convert(Op::Trunc, kI16, bits));
}

// Adds just under half a unit, and the last bit too, so that a tie goes to the even side.
NodeId truncate_to_short(Lowering& lowering, Type to, NodeId value) {
  const UnroundedShort parts = take_apart_as_short(lowering, to, value);
  const unsigned spare = parts.spare_bits;
  const NodeId odd = lowering.binary(Op::And, lowering.binary(Op::LShr, parts.magnitude, spare), 1);
  const NodeId sum = lowering.binary(Op::Add, lowering.binary(Op::Add, parts.magnitude, odd), (1 << (spare - 1)) - 1);
  return join_as_short(lowering, parts, lowering.binary(Op::LShr, sum, spare));
}

}  // namespace tessera
