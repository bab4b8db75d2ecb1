// Conversions between floats, and between floats and integers of any width.
#include "lower/build/runtime.h"
#include "lower/control/control.h"
#include "lower/float/floats.h"
#include "lower/hooks.h"
#include "lower/integer/integers.h"

namespace tessera {
namespace {

NodeId float_power(Lowering& lowering, Type type, int exponent, bool negative = false) {
  const FloatFormat format = FloatFormat::of(type);
  return constant_from_bits(lowering, type, format.power_of_two(exponent) | (negative ? format.sign() : 0));
}

// The narrowest integer type of at least `bits` bits that the target converts to or from `real`; void if none.
Type convertible_integer(const Lowering& lowering, Op op, Type real, unsigned bits) {
  const bool to_float = op == Op::SiToFp || op == Op::UiToFp;
  for (unsigned width = 16; width <= word_bits(lowering); width *= 2) {
    const Type integer = Type::integer(width);
    if (width >= bits && (to_float ? lowering.supports(op, real, integer) : lowering.supports(op, integer, real)))
      return integer;
  }
  return kVoid;
}

NodeId low_mask(Lowering& lowering, Type type, unsigned bits) {
  return constant_from_bits(lowering, type, (u128{1} << bits) - 1);
}

std::string precision_routine(Op op, Type from, Type to) {
  return std::string(op == Op::FpExt ? "__extend" : "__trunc").append(mode_name(from)).append(mode_name(to)) + '2';
}

NodeId change_precision(Lowering& lowering, const Node& node) {
  const NodeId value = node.arg[0];
  const Type from = lowering.type_of(value);
  if (from == kF16 && node.type != kF32)
    return lowering.convert(Op::FpExt, node.type, lowering.convert(Op::FpExt, kF32, value));
  if (from != kF16 && node.type != kF16) return convert_in_runtime(lowering, node.op, node.type, value);
  // Only a routine that the target's ABI defines can be relied on for a half.
  const std::string routine = precision_routine(node.op, from, node.type);
  if (const NodeId result = lowering.target.lowering->call_routine(lowering, routine, node.type, {&value, 1}))
    return result;
  return from == kF16 ? extend_half(lowering, value, /*quiets=*/true) : truncate_to_short(lowering, kF16, value);
}

// An unsigned integer through the signed conversion of the same width, rounding only once.
NodeId from_unsigned(Lowering& lowering, Type real, NodeId value) {
  const unsigned bits = lowering.type_of(value).bits(), precision = FloatFormat::of(real).precision;
  const auto convert = [&](NodeId integer) { return lowering.make(Op::SiToFp, real, {integer}); };
  if (precision >= bits / 2) {
    const NodeId high = convert(lowering.binary(Op::LShr, value, bits / 2));
    const NodeId low = convert(lowering.binary(Op::And, value, static_cast<i64>(low_bits(bits / 2))));
    const NodeId scaled = lowering.binary(Op::FMul, high, float_power(lowering, real, static_cast<int>(bits / 2)));
    return lowering.binary(Op::FAdd, scaled, low);
  }
  // Halves a large value. The bit that falls off only matters as a tie-break, so it joins the next one.
  const NodeId is_large = lowering.compare(Op::Slt, value, 0);
  const NodeId half = lowering.make(Op::Or, lowering.type_of(value),
                                    {lowering.binary(Op::LShr, value, 1), lowering.binary(Op::And, value, 1)});
  if (lowering.info.optimise && lowering.supports(Op::SiToFp, real, lowering.type_of(value))) {
    const NodeId of_half = convert(half), doubled = lowering.binary(Op::FAdd, of_half, of_half);
    return lower_choice(lowering, real, std::array{is_large, doubled, convert(value)}, SelectHint::SeldomTrue, 0);
  }
  const NodeId converted = convert(lowering.select(is_large, half, value));
  return lowering.select(is_large, lowering.binary(Op::FAdd, converted, converted), converted);
}

// Builds the float's bits from a magnitude, rounding to the nearest and ties to even.
NodeId encode_magnitude(Lowering& lowering, Type real, NodeId magnitude) {
  const FloatFormat format = FloatFormat::of(real);
  const Type type = lowering.type_of(magnitude), image = real.as_integer();
  const unsigned fraction = format.precision - 1;

  const NodeId zeros = lowering.unary(Op::CtlzNonzero, lowering.binary(Op::Or, magnitude, 1));
  const NodeId normal = lowering.binary(Op::Shl, magnitude, zeros);
  const NodeId kept = lowering.binary(Op::LShr, normal, type.bits() - format.precision);
  const NodeId lost = lowering.binary(Op::Shl, normal, format.precision);
  const NodeId lost_or_odd = lowering.binary(Op::Or, lost, lowering.binary(Op::And, kept, 1));
  const NodeId rounds_up = lowering.compare(Op::Ugt, lost_or_odd, power_of_two(lowering, type, type.bits() - 1));

  // The leading one adds one to the exponent, and rounding up may add another.
  const NodeId top = lowering.constant(kI32, type.bits() - 1 + format.bias() - 1);
  const NodeId exponent = lowering.binary(Op::Sub, top, lowering.convert(Op::Trunc, kI32, zeros));
  NodeId bits = lowering.binary(Op::Shl, lowering.convert(Op::ZExt, image, exponent), fraction);
  bits = lowering.binary(Op::Add, bits, lowering.convert(Op::Trunc, image, kept));
  bits = lowering.binary(Op::Add, bits, lowering.convert(Op::ZExt, image, rounds_up));
  if (format.stores_leading_one) {
    const NodeId field = lowering.binary(Op::Shl, lowering.binary(Op::LShr, bits, fraction), format.precision);
    const NodeId rest = lowering.binary(Op::And, bits, low_mask(lowering, image, fraction));
    const NodeId leading_one = power_of_two(lowering, image, fraction);
    bits = lowering.binary(Op::Or, lowering.binary(Op::Or, field, rest), leading_one);
  }
  const NodeId overflows = lowering.compare(Op::Uge, exponent, i64{2} * format.bias());
  bits = lowering.select(overflows, constant_from_bits(lowering, image, format.infinity()), bits);
  const NodeId is_zero = lowering.compare(Op::Eq, magnitude, 0);
  return lowering.select(is_zero, lowering.constant(image, 0), bits);
}

// A width that holds both the integer and the float's bits, with no unspecified ones.
Type common_integer(const Lowering& lowering, Type integer, Type real) {
  return container_type(lowering, integer.bits() > real.bits() ? integer.bits() : real.bits());
}

NodeId from_wide_integer(Lowering& lowering, Type real, NodeId value, bool is_signed) {
  const Type image = real.as_integer();
  value =
      lowering.convert(is_signed ? Op::SExt : Op::ZExt, common_integer(lowering, lowering.type_of(value), real), value);
  NodeId bits = encode_magnitude(lowering, real, is_signed ? lowering.unary(Op::Abs, value) : value);
  if (is_signed) {
    const NodeId negative = lowering.convert(Op::ZExt, image, lowering.compare(Op::Slt, value, 0));
    bits = lowering.binary(Op::Or, bits, lowering.binary(Op::Shl, negative, image.bits() - 1));
  }
  return lowering.convert(Op::Bitcast, real, bits);
}

NodeId from_integer(Lowering& lowering, const Node& node) {
  const NodeId value = node.arg[0];
  const Type from = lowering.type_of(value), real = node.type;
  // An integer that a float cannot hold exactly is infinite as a half.
  if (real == kF16) return lowering.convert(Op::FpTrunc, kF16, lowering.make(node.op, kF32, {value}));

  const bool is_signed = node.op == Op::SiToFp;
  const Op extension = is_signed ? Op::SExt : Op::ZExt;
  const bool has_zero_sign =
      !is_signed &&
      (node.has(kNoUnsignedWrap) || (from.bits() <= 64 && lowering.known_bits(value).zeros >> (from.bits() - 1) != 0));
  const unsigned signed_bits = from.bits() + (is_signed || has_zero_sign ? 0 : 1);
  if (const Type direct = convertible_integer(lowering, Op::SiToFp, real, signed_bits); !direct.is_void())
    return lowering.make(Op::SiToFp, real, {lowering.convert(extension, direct, value)});
  if (!is_signed && lowering.supports(Op::SiToFp, real, from)) return from_unsigned(lowering, real, value);

  const Type passed = runtime_integer(lowering, from.bits());
  if (passed.is_void()) return from_wide_integer(lowering, real, value, is_signed);
  return convert_in_runtime(lowering, node.op, real, lowering.convert(extension, passed, value));
}

// Through the signed conversion of the same width: the upper half of the range is moved down first.
NodeId to_unsigned(Lowering& lowering, Type integer, NodeId value) {
  const Type real = lowering.type_of(value);
  const NodeId half_range = float_power(lowering, real, static_cast<int>(integer.bits() - 1));
  const NodeId is_large = lowering.compare(Op::FOge, value, half_range);
  const NodeId moved =
      lowering.binary(Op::FSub, value, lowering.select(is_large, half_range, lowering.constant(real, 0)));
  const NodeId top = lowering.binary(Op::Shl, lowering.convert(Op::ZExt, integer, is_large), integer.bits() - 1);
  return lowering.binary(Op::Xor, lowering.make(Op::FpToSi, integer, {moved}), top);
}

NodeId to_integer(Lowering& lowering, const Node& node) {
  const NodeId value = node.arg[0];
  const Type real = lowering.type_of(value), integer = node.type;
  const bool is_signed = node.op == Op::FpToSi;
  const unsigned signed_bits = integer.bits() + (is_signed ? 0 : 1);
  if (const Type direct = convertible_integer(lowering, Op::FpToSi, real, signed_bits); !direct.is_void())
    return lowering.convert(Op::Trunc, integer, lowering.make(Op::FpToSi, direct, {value}));
  if (!is_signed && lowering.supports(Op::FpToSi, integer, real)) return to_unsigned(lowering, integer, value);

  const Type passed = runtime_integer(lowering, integer.bits());
  if (passed.is_void()) return to_wide_integer(lowering, integer, value);
  return lowering.convert(Op::Trunc, integer, convert_in_runtime(lowering, node.op, passed, value));
}

// The bounds are powers of two, and so exact in any float, or else infinite.
NodeId to_integer_saturating(Lowering& lowering, const Node& node) {
  const NodeId value = node.arg[0];
  const Type real = lowering.type_of(value), integer = node.type;
  const int bits = static_cast<int>(integer.bits());
  const NodeId zero = lowering.constant(integer, 0);
  if (node.op == Op::FpToUiSat) {
    const NodeId plain = lowering.make(Op::FpToUi, integer, {value});
    const NodeId raised = lowering.select(lowering.compare(Op::FOgt, value, lowering.constant(real, 0)), plain, zero);
    const NodeId too_high = lowering.compare(Op::FOge, value, float_power(lowering, real, bits));
    return lowering.select(too_high, lowering.constant(integer, -1), raised);
  }
  const NodeId least = power_of_two(lowering, integer, bits - 1), greatest = lowering.binary(Op::Xor, least, -1);
  NodeId result = lowering.make(Op::FpToSi, integer, {value});
  result =
      lowering.select(lowering.compare(Op::FOle, value, float_power(lowering, real, bits - 1, true)), least, result);
  result = lowering.select(lowering.compare(Op::FOge, value, float_power(lowering, real, bits - 1)), greatest, result);
  return lowering.select(lowering.compare(Op::FUno, value, value), zero, result);
}

}  // namespace

Type runtime_integer(const Lowering& lowering, unsigned bits) {
  if (bits > 2 * word_bits(lowering)) return kVoid;
  return bits <= 32 ? kI32 : Type::integer(std::bit_ceil(bits));
}

NodeId convert_in_runtime(Lowering& lowering, Op op, Type to, NodeId value) {
  const Type from = lowering.type_of(value);
  const auto call = [&](std::string_view stem, bool is_signed) {
    return call_runtime(lowering, {stem, mode_name(from), mode_name(to)}, to, {value}, is_signed);
  };
  switch (op) {
    case Op::SiToFp: return call("__float", true);
    case Op::UiToFp: return call("__floatun", false);
    case Op::FpToSi: return call("__fix", true);
    case Op::FpToUi: return call("__fixuns", false);
    default: return call_runtime(lowering, {precision_routine(op, from, to)}, to, {value});
  }
}

// Puts the significand at the top of the integer, and shifts it down to where the exponent says.
NodeId to_wide_integer(Lowering& lowering, Type integer, NodeId value) {
  const Type real = lowering.type_of(value), type = common_integer(lowering, integer, real);
  const FloatFormat format = FloatFormat::of(real);
  const NodeId bits = bits_of(lowering, value);
  const NodeId above = lowering.resize(Op::ZExt, kI32, lowering.binary(Op::LShr, bits, format.significand_bits()));
  const NodeId exponent = lowering.binary(Op::And, above, static_cast<i64>(low_bits(format.exponent_bits)));

  NodeId significand = lowering.binary(Op::Shl, lowering.convert(Op::ZExt, type, bits), type.bits() - format.precision);
  significand = lowering.binary(Op::Or, significand, power_of_two(lowering, type, type.bits() - 1));
  const NodeId down = lowering.binary(Op::Sub, lowering.constant(kI32, type.bits() - 1 + format.bias()), exponent);
  NodeId magnitude = lowering.binary(Op::LShr, significand, lowering.convert(Op::ZExt, type, down));
  const NodeId is_fraction = lowering.compare(Op::Ult, exponent, format.bias());
  magnitude = lowering.select(is_fraction, lowering.constant(type, 0), magnitude);

  const NodeId sign = lowering.convert(Op::SExt, type, lowering.compare(Op::Slt, bits, 0));
  return lowering.convert(Op::Trunc, integer,
                          lowering.binary(Op::Sub, lowering.binary(Op::Xor, magnitude, sign), sign));
}

NodeId legalise_float_conversion(Lowering& lowering, const Node& node) {
  if (node.op == Op::FpExt || node.op == Op::FpTrunc) return change_precision(lowering, node);
  if (node.op == Op::SiToFp || node.op == Op::UiToFp) return from_integer(lowering, node);
  if (lowering.type_of(node.arg[0]) == kF16)
    return lowering.make(node.op, node.type, {lowering.convert(Op::FpExt, kF32, node.arg[0])});
  if (node.op == Op::FpToSi || node.op == Op::FpToUi) return to_integer(lowering, node);
  return to_integer_saturating(lowering, node);
}

}  // namespace tessera
