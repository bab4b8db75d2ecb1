// Strict conversions: see strict.h. Each way down has one step that rounds, and all its other steps are exact.
#include <algorithm>

#include "lower/float/strict.h"
#include "lower/integer/integers.h"

namespace tessera::strict {
namespace {

NodeId power(Lowering& lowering, Type real, int exponent) {
  return constant_from_bits(lowering, real, FloatFormat::of(real).power_of_two(exponent));
}

NodeId quiet_nan(Lowering& lowering, Type real) {
  const FloatFormat format = FloatFormat::of(real);
  return constant_from_bits(lowering, real, format.infinity() | format.quiet());
}

// Between a float and an integer, by one instruction; or by one call, if the target has no arithmetic on that float.
// For other floats, libraries have routines that raise false exceptions or ignore the rounding mode.
NodeId convert_directly(Lowering& lowering, Op op, Type to, NodeId value) {
  if (const NodeId result = native(lowering, op, to, {&value, 1})) return result;
  const Type from = lowering.type_of(value), real = to.is_float() ? to : from, integer = to.is_float() ? from : to;
  const bool is_in_library = !supports(lowering, Op::FAdd, real, real) && working_format(lowering, real) == real;
  if (!is_in_library || runtime_integer(lowering, integer.bits()) != integer) return {};
  return convert_in_runtime(lowering, op, to, value);
}

// Halves a value that has its top bit set. The bit that falls off joins the next one, far below where it rounds.
NodeId from_halved(Lowering& lowering, Type real, NodeId value) {
  const NodeId is_large = lowering.compare(Op::Slt, value, 0), odd = lowering.binary(Op::And, value, 1);
  const NodeId half = lowering.binary(Op::Or, lowering.binary(Op::LShr, value, 1), odd);
  const NodeId converted = make(lowering, Op::SiToFp, real, {lowering.select(is_large, half, value)});
  const NodeId two = power(lowering, real, 1), scale = lowering.select(is_large, two, power(lowering, real, 0));
  return make(lowering, Op::FMul, real, {converted, scale});
}

// The leading bits of the magnitude, with any that are lost joined to the last, make two parts that each convert
// exactly. Their sum rounds as the whole would. Scaling it back is exact, or else overflows.
NodeId from_two_parts(Lowering& lowering, Type real, NodeId value, bool is_signed) {
  const FloatFormat format = FloatFormat::of(real);
  const Type part = format.precision < 64 ? kI32 : kI64;
  const unsigned given = lowering.type_of(value).bits(), part_bits = std::min(format.precision, part.bits() - 1);
  const Type type = container_type(lowering, std::max(given, 2 * part_bits));
  value = lowering.convert(is_signed ? Op::SExt : Op::ZExt, type, value);
  const NodeId is_negative = is_signed ? lowering.compare(Op::Slt, value, 0) : lowering.constant(kI1, 0);
  NodeId kept = is_signed ? lowering.unary(Op::Abs, value) : value, dropped;
  if (given > 2 * part_bits) {
    const NodeId zeros = lowering.convert(Op::Trunc, kI32, lowering.unary(Op::Ctlz, kept));
    dropped = lowering.binary(Op::USubSat, lowering.constant(kI32, type.bits() - 2 * part_bits), zeros);
    kept = shift_with_sticky_bit(lowering, kept, lowering.convert(Op::ZExt, type, dropped));
  }
  const auto convert_part = [&](unsigned shift) {
    const NodeId shifted = lowering.convert(Op::Trunc, part, lowering.binary(Op::LShr, kept, shift));
    const NodeId size = lowering.binary(Op::And, shifted, static_cast<i64>(low_bits(part_bits)));
    const NodeId negated = lowering.binary(Op::Sub, lowering.constant(part, 0), size);
    return make(lowering, Op::SiToFp, real, {lowering.select(is_negative, negated, size)});
  };
  const NodeId high =
      make(lowering, Op::FMul, real, {convert_part(part_bits), power(lowering, real, static_cast<int>(part_bits))});
  const NodeId sum = make(lowering, Op::FAdd, real, {high, convert_part(0)});
  if (!dropped) return sum;

  const Type image = real.as_integer();
  const NodeId exponent = lowering.convert(Op::ZExt, image, lowering.binary(Op::UMin, dropped, format.bias()));
  const NodeId raised = lowering.binary(Op::Shl, exponent, format.significand_bits());
  const NodeId scale = lowering.binary(Op::Add, raised, constant_from_bits(lowering, image, format.power_of_two(0)));
  return make(lowering, Op::FMul, real, {sum, lowering.convert(Op::Bitcast, real, scale)});
}

// Whether its integer part is a value of that many bits.
NodeId is_in_range(const FloatBits& x, int bits, bool is_signed) {
  const FloatFormat format = x.format;
  const int top = is_signed ? bits - 1 : bits, fraction = static_cast<int>(format.precision) - 1;
  // The least magnitudes that are too large.
  const u128 if_positive = format.power_of_two(top);
  u128 if_negative = format.power_of_two(is_signed ? 1 : 0);
  if (is_signed && top > 0)
    if_negative = std::min(if_positive + (u128{1} << std::max(fraction - top, 0)), format.infinity());
  const NodeId limit = x.constant(if_negative);
  return x.lowering.compare(Op::Ult, x.magnitude, x.lowering.select(x.is_negative, limit, x.constant(if_positive)));
}

// Through the signed conversion of the same width: the upper half of the range is moved down first.
NodeId to_unsigned(Lowering& lowering, Type integer, NodeId value) {
  const Type real = lowering.type_of(value);
  const FloatBits x(lowering, value);
  const int top = static_cast<int>(integer.bits() - 1);
  const NodeId is_large = x.magnitude_is(Op::Uge, x.format.power_of_two(top)), zero = lowering.constant(real, 0);
  const NodeId moved =
      make(lowering, Op::FSub, real, {value, lowering.select(is_large, power(lowering, real, top), zero)});
  const NodeId top_bit = lowering.binary(Op::Shl, lowering.convert(Op::ZExt, integer, is_large), top);
  return lowering.binary(Op::Xor, make(lowering, Op::FpToSi, integer, {moved}), top_bit);
}

// Raises what a conversion to an integer would, by converting a NaN, a half or zero.
void raise_for_conversion(const FloatBits& x, NodeId fits) {
  Lowering& lowering = x.lowering;
  const NodeId fraction = lowering.binary(Op::And, x.bits, x.fraction_mask());
  const NodeId is_inexact = lowering.compare(Op::Ne, lowering.select(x.is_below_one(), x.magnitude, fraction), 0);
  const NodeId half = power(lowering, kF32, -1), valid = lowering.select(is_inexact, half, lowering.constant(kF32, 0));
  make(lowering, Op::FpToSi, kI32, {lowering.select(fits, valid, quiet_nan(lowering, kF32))});
}

// The half or bfloat is laid over the last bits of a float: one just below the least normal number if it is tiny, else
// one just below infinity. Narrowing a double to that float then rounds, underflows and overflows as it would.
NodeId round_to_short(Lowering& lowering, Type to, NodeId value) {
  constexpr i64 kRebias = i64{1023 - 127} << 52;
  const FloatFormat format = FloatFormat::of(to);
  const auto least_normal = i64{1} << format.significand_bits(), infinity = static_cast<i64>(format.infinity());
  const i64 tiny_base = 0x00800000 - least_normal, normal_base = 0x7f800000 - infinity;  // a float's bits, less its own

  const UnroundedShort parts = take_apart_as_short(lowering, to, value);
  const unsigned spare = parts.spare_bits, places = 52 - 23 - spare;
  const NodeId magnitude = lowering.select(parts.is_finite, parts.magnitude, lowering.constant(kI32, 0));
  const NodeId is_tiny = lowering.compare(Op::Ult, magnitude, least_normal << spare);
  const NodeId wide = lowering.convert(Op::ZExt, kI64, magnitude);
  const auto as_double = [&](i64 base, unsigned shift, i64 rebias) {
    return lowering.binary(Op::Add, lowering.binary(Op::Shl, wide, shift), (base << spare << shift) + rebias);
  };
  // A subnormal float has its leading one a place lower.
  const NodeId tiny = as_double(tiny_base, places + 1, kRebias - (i64{1} << 52));
  const NodeId size = lowering.select(is_tiny, tiny, as_double(normal_base, places, kRebias));
  const NodeId sign = lowering.binary(Op::Shl, lowering.convert(Op::ZExt, kI64, parts.sign), 48);
  const NodeId rounded =
      resize(lowering, kF32, lowering.convert(Op::Bitcast, kF64, lowering.binary(Op::Or, size, sign)));

  const NodeId if_tiny = lowering.constant(kI32, tiny_base);
  const NodeId base = lowering.select(is_tiny, if_tiny, lowering.constant(kI32, normal_base));
  const NodeId finite = lowering.binary(Op::USubSat, FloatBits(lowering, rounded).magnitude, base);
  make(lowering, Op::FUno, kI1, {value, value});  // for a signalling NaN
  return join_as_short(lowering, parts, finite);
}

}  // namespace

NodeId resize(Lowering& lowering, Type to, NodeId value) {
  const Type from = lowering.type_of(value);
  if (from == to) return value;
  if (from == kF16) {
    const NodeId bits = bits_of(lowering, value);
    if (const NodeId result = native(lowering, "strict_from_half", to, {&bits, 1})) return result;
    if (to != kF32) return resize(lowering, to, resize(lowering, kF32, value));
    return make(lowering, Op::FMul, kF32, {extend_half(lowering, value, /*quiets=*/false), power(lowering, kF32, 0)});
  }
  if (from == kBF16)
    return resize(lowering, to,
                  make(lowering, Op::FMul, kF32, {extend_bfloat(lowering, value), power(lowering, kF32, 0)}));
  if (to == kBF16) return round_to_short(lowering, to, value);
  if (to == kF16) {
    const NodeId bits = native(lowering, "strict_to_half", kI16, {&value, 1});
    return bits ? lowering.convert(Op::Bitcast, kF16, bits) : round_to_short(lowering, to, value);
  }
  const Op op = to.bits() > from.bits() ? Op::FpExt : Op::FpTrunc;
  if (const NodeId result = native(lowering, op, to, {&value, 1})) return result;
  if (const Type wider = working_format(lowering, from); wider != from && wider == working_format(lowering, to))
    return resize(lowering, to, resize(lowering, wider, value));
  return convert_in_runtime(lowering, op, to, value);
}

NodeId from_integer(Lowering& lowering, Op op, Type real, NodeId value) {
  // An integer that a float cannot hold exactly is too large for a half, but not for a bfloat.
  if (real == kBF16) value = shorten_for_bfloat(lowering, value, op == Op::SiToFp);
  if (real.is_short_float()) return resize(lowering, real, make(lowering, op, kF32, {value}));
  if (const NodeId result = convert_directly(lowering, op, real, value)) return result;
  const Type from = lowering.type_of(value);
  const bool is_signed = op == Op::SiToFp;
  for (const Type wider : {kI32, kI64, kI128}) {
    if (wider.bits() <= from.bits()) continue;
    const NodeId extended = lowering.convert(is_signed ? Op::SExt : Op::ZExt, wider, value);
    if (const NodeId result = convert_directly(lowering, Op::SiToFp, real, extended)) return result;
  }
  if (!is_signed && FloatFormat::of(real).precision + 2 < from.bits() && supports(lowering, Op::SiToFp, real, from))
    return from_halved(lowering, real, value);
  if (from.bits() <= FloatFormat::of(kF80).precision && supports(lowering, Op::FpTrunc, real, kF80))
    return resize(lowering, real, make(lowering, op, kF80, {value}));
  return from_two_parts(lowering, real, value, is_signed);
}

NodeId to_integer(Lowering& lowering, Op op, Type integer, NodeId value) {
  if (const NodeId result = convert_directly(lowering, op, integer, value)) return result;
  // A wider conversion finds a NaN as invalid as this one does a value that is out of its range.
  const Type real = lowering.type_of(value);
  const FloatBits x(lowering, value);
  const NodeId fits = is_in_range(x, static_cast<int>(integer.bits()), op == Op::FpToSi);
  const NodeId guarded = lowering.select(fits, value, quiet_nan(lowering, real));
  for (const Type wider : {kI32, kI64, kI128}) {
    if (wider.bits() <= integer.bits()) continue;
    if (const NodeId result = convert_directly(lowering, Op::FpToSi, wider, guarded))
      return lowering.convert(Op::Trunc, integer, result);
  }
  if (op == Op::FpToUi && supports(lowering, Op::FpToSi, integer, real)) return to_unsigned(lowering, integer, guarded);
  raise_for_conversion(x, fits);
  return to_wide_integer(lowering, integer, value);
}

}  // namespace tessera::strict
