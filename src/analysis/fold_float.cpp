// An inexact intermediate result has at least two bits more than its format, and its lowest bit is set if any was lost
// below that. It then rounds as the exact one would.
#include "analysis/fold_float.h"

#include <algorithm>
#include <utility>

namespace tessera {
namespace {

constexpr int kSpareBits = 64;
constexpr int kExponentOfZero = -4096;  // below that of any other

struct FloatFormat {
  explicit FloatFormat(Type type)
      : bits(type.bits()),
        fraction(bits == 64     ? 52
                 : bits == 32   ? 23
                 : type == kF16 ? 10
                                : 7),
        bias(bits == 64     ? 1023
             : type == kF16 ? 15
                            : 127) {}

  unsigned bits;
  int fraction, bias;
};

// It stands for digits * 2^exponent.
struct Binary {
  bool is_negative;
  int exponent;
  u128 digits;
};

int width_of_digits(u128 digits) {
  const u64 high = digits >> 64;
  return static_cast<int>(high != 0 ? 64 + std::bit_width(high) : std::bit_width(static_cast<u64>(digits)));
}

u128 shifted_with_trace(u128 digits, int count) {
  const u128 kept = count < 128 ? digits >> count : 0;
  return kept | ((count < 128 ? kept << count : 0) != digits ? 1 : 0);
}

std::optional<Binary> unpack_float(i64 value, FloatFormat format) {
  const u64 fraction = value & low_bits(format.fraction);
  const int field = static_cast<int>((value & low_bits(format.bits - 1)) >> format.fraction);
  if (field == 0 && fraction == 0) return Binary{value < 0, kExponentOfZero, 0};
  if (field == 0 || field > 2 * format.bias) return {};
  return Binary{value < 0, field - format.bias - format.fraction, fraction | u64{1} << format.fraction};
}

std::optional<i64> pack_float(Binary number, FloatFormat format) {
  const u64 sign = u64{number.is_negative} << (format.bits - 1);
  if (number.digits == 0) return sign_extend(sign, format.bits);
  const int width = width_of_digits(number.digits), excess = width - (format.fraction + 3);
  const int field = number.exponent + width - 1 + format.bias;
  if (field <= 0 || field > 2 * format.bias) return {};
  const u64 guarded = excess > 0 ? shifted_with_trace(number.digits, excess) : number.digits << -excess;
  const u64 rounded = (guarded + 1 + (guarded >> 2 & 1)) >> 2;
  // The leading digit adds one to the field, and so does a carry out of the rounding.
  const u64 magnitude = (static_cast<u64>(field - 1) << format.fraction) + rounded;
  if (static_cast<int>(magnitude >> format.fraction) > 2 * format.bias) return {};
  return sign_extend(sign | magnitude, format.bits);
}

Binary sum_of(Binary a, Binary b) {
  if (std::pair(a.exponent, a.digits) < std::pair(b.exponent, b.digits)) std::swap(a, b);
  const u128 larger = a.digits << kSpareBits;
  const u128 smaller = shifted_with_trace(b.digits << kSpareBits, a.exponent - b.exponent);
  const u128 digits = a.is_negative == b.is_negative ? larger + smaller : larger - smaller;
  return {a.is_negative && (digits != 0 || b.is_negative), a.exponent - kSpareBits, digits};
}

Binary quotient_of(Binary a, Binary b) {
  const u128 dividend = a.digits << kSpareBits;
  return {a.is_negative != b.is_negative, a.exponent - kSpareBits - b.exponent,
          dividend / b.digits | (dividend % b.digits != 0 ? 1 : 0)};
}

Binary root_of(Binary number) {
  const int shift = kSpareBits + (number.exponent & 1);
  const u128 square = number.digits << shift;
  u128 root = 0;
  for (int bit = 63; bit >= 0; --bit)
    if (const u128 tried = root | u128{1} << bit; tried * tried <= square) root = tried;
  return {number.is_negative, (number.exponent - shift) / 2, root | (root * root != square ? 1 : 0)};
}

std::optional<i64> whole_part(Binary number, bool is_signed, unsigned bits) {
  if (number.exponent > 64) return {};
  const u128 whole =
      number.exponent >= 0 ? number.digits << number.exponent : number.digits >> std::min(-number.exponent, 127);
  const u64 most =
      number.is_negative ? (is_signed ? low_bits(bits - 1) + 1 : 0) : low_bits(is_signed ? bits - 1 : bits);
  if (whole > most) return {};
  return sign_extend(number.is_negative ? -static_cast<u64>(whole) : static_cast<u64>(whole), bits);
}

// `difference` is the left side less the right.
bool holds_for(Op comparison, Binary difference) {
  const bool is_equal = difference.digits == 0, is_less = !is_equal && difference.is_negative;
  switch (comparison) {
    case Op::FOeq:
    case Op::FUeq: return is_equal;
    case Op::FOne:
    case Op::FUne: return !is_equal;
    case Op::FOlt:
    case Op::FUlt: return is_less;
    case Op::FOge:
    case Op::FUge: return !is_less;
    case Op::FOle:
    case Op::FUle: return is_less || is_equal;
    case Op::FOgt:
    case Op::FUgt: return !is_less && !is_equal;
    default: return comparison == Op::FOrd;
  }
}

}  // namespace

std::optional<i64> fold_float(Op op, Type to, Type from, std::span<const i64> operands) {
  const FloatFormat format(to);
  if (op == Op::SiToFp || op == Op::UiToFp) {
    const bool is_negative = op == Op::SiToFp && operands[0] < 0;
    const u64 bits = operands[0];
    return pack_float({is_negative, 0, is_negative ? -bits : bits & low_bits(from.bits())}, format);
  }
  const std::optional<Binary> first = unpack_float(operands.front(), FloatFormat(from));
  const std::optional<Binary> second = unpack_float(operands.back(), FloatFormat(from));
  if (!first || !second) return {};
  const Binary a = *first, b = *second, minus_b{!b.is_negative, b.exponent, b.digits};
  if (is_float_compare(op)) return holds_for(op, sum_of(a, minus_b)) ? -1 : 0;
  switch (op) {
    case Op::FAdd: return pack_float(sum_of(a, b), format);
    case Op::FSub: return pack_float(sum_of(a, minus_b), format);
    case Op::FMul:
      return pack_float({a.is_negative != b.is_negative, a.exponent + b.exponent, a.digits * b.digits}, format);
    case Op::FDiv: return b.digits != 0 ? pack_float(quotient_of(a, b), format) : std::nullopt;
    case Op::Sqrt: return !a.is_negative || a.digits == 0 ? pack_float(root_of(a), format) : std::nullopt;
    case Op::FNeg: return pack_float(minus_b, format);
    case Op::FAbs: return pack_float({false, a.exponent, a.digits}, format);
    case Op::CopySign: return pack_float({b.is_negative, a.exponent, a.digits}, format);
    case Op::FpExt:
    case Op::FpTrunc: return pack_float(a, format);
    case Op::FpToSi:
    case Op::FpToUi: return whole_part(a, op == Op::FpToSi, to.bits());
    default: return {};
  }
}

}  // namespace tessera
