#include "analysis/fold.h"

#include <algorithm>

namespace tessera {
namespace {

using Folded = std::optional<u64>;

u64 reverse_groups(u64 value, unsigned bits, unsigned group) {
  u64 result = 0;
  for (unsigned at = 0; at < bits; at += group) result = result << group | (value >> at & low_bits(group));
  return result;
}

u64 funnel_left(u64 high, u64 low, u64 count, unsigned bits) {
  count %= bits;
  return count == 0 ? high : high << count | low >> (bits - count);
}

u64 funnel_right(u64 high, u64 low, u64 count, unsigned bits) {
  count %= bits;
  return count == 0 ? low : funnel_left(high, low, bits - count, bits);
}

i128 saturate(i128 value, unsigned bits) {
  const i128 limit = i128{1} << (bits - 1);
  return std::clamp(value, -limit, limit - 1);
}

Folded fold_unary(Op op, i64 a, unsigned bits) {
  const u64 x = a & low_bits(bits);
  switch (op) {
    case Op::Trunc:
    case Op::SExt:
    case Op::AnyExt:
    case Op::Bitcast: return a;
    case Op::ZExt: return x;
    case Op::Abs: return a < 0 ? -x : x;
    case Op::Ctlz:
    case Op::CtlzNonzero: return bits - std::bit_width(x);
    case Op::Cttz:
    case Op::CttzNonzero: return std::min<unsigned>(std::countr_zero(x), bits);
    case Op::Ctpop: return std::popcount(x);
    case Op::Bswap: return reverse_groups(x, bits, 8);
    case Op::BitReverse: return reverse_groups(x, bits, 1);
    default: return {};
  }
}

Folded fold_unsigned(Op op, u64 x, u64 y, unsigned bits) {
  switch (op) {
    case Op::Add: return x + y;
    case Op::Sub: return x - y;
    case Op::Mul: return x * y;
    case Op::UMulHigh: return static_cast<u64>(u128{x} * y >> bits);
    case Op::UDiv: return y == 0 ? Folded() : x / y;
    case Op::URem: return y == 0 ? Folded() : x % y;
    case Op::And: return x & y;
    case Op::Or: return x | y;
    case Op::Xor: return x ^ y;
    case Op::Shl: return y >= bits ? Folded() : x << y;
    case Op::LShr: return y >= bits ? Folded() : x >> y;
    case Op::AShr: return y >= bits ? Folded() : sign_extend(x, bits) >> y;
    case Op::Rotl: return funnel_left(x, x, y, bits);
    case Op::Rotr: return funnel_right(x, x, y, bits);
    case Op::UMin: return std::min(x, y);
    case Op::UMax: return std::max(x, y);
    case Op::UAddSat: return static_cast<u64>(std::min<u128>(u128{x} + y, low_bits(bits)));
    case Op::USubSat: return x > y ? x - y : 0;
    case Op::UCmp: return x < y ? -1 : (x > y ? 1 : 0);
    case Op::UAddOverflow: return u128{x} + y > low_bits(bits);
    case Op::UMulOverflow: return u128{x} * y > low_bits(bits);
    case Op::Eq: return x == y;
    case Op::Ne: return x != y;
    case Op::Ugt: return x > y;
    case Op::Uge: return x >= y;
    case Op::Ult: return x < y;
    case Op::Ule: return x <= y;
    default: return {};
  }
}

// 128 bits hold every exact result.
std::optional<i128> fold_signed(Op op, i128 a, i128 b, unsigned bits) {
  switch (op) {
    case Op::SMulHigh: return a * b >> bits;
    case Op::SDiv: return b == 0 ? std::optional<i128>() : a / b;
    case Op::SRem: return b == 0 ? std::optional<i128>() : a % b;
    case Op::SMin: return std::min(a, b);
    case Op::SMax: return std::max(a, b);
    case Op::SAddSat: return saturate(a + b, bits);
    case Op::SSubSat: return saturate(a - b, bits);
    case Op::SCmp: return a < b ? -1 : (a > b ? 1 : 0);
    case Op::SAddOverflow: return saturate(a + b, bits) != a + b;
    case Op::SSubOverflow: return saturate(a - b, bits) != a - b;
    case Op::SMulOverflow: return saturate(a * b, bits) != a * b;
    case Op::Sgt: return a > b;
    case Op::Sge: return a >= b;
    case Op::Slt: return a < b;
    case Op::Sle: return a <= b;
    default: return {};
  }
}

Folded fold(Op op, unsigned bits, std::span<const i64> operands) {
  const auto bits_of = [&](unsigned index) { return operands[index] & low_bits(bits); };
  if (operands.size() == 1) return fold_unary(op, operands[0], bits);
  if (op == Op::Fshl) return funnel_left(bits_of(0), bits_of(1), bits_of(2), bits);
  if (op == Op::Fshr) return funnel_right(bits_of(0), bits_of(1), bits_of(2), bits);
  if (const Folded result = fold_unsigned(op, bits_of(0), bits_of(1), bits)) return result;
  if (const auto result = fold_signed(op, operands[0], operands[1], bits)) return static_cast<u64>(*result);
  return {};
}

struct CompareForms {
  Op swapped;
  Op inverse;
};

// From Op::Eq on.
constexpr CompareForms kCompareForms[] = {
    {Op::Eq, Op::Ne},     {Op::Ne, Op::Eq},     {Op::Ult, Op::Ule},   {Op::Ule, Op::Ult},   {Op::Ugt, Op::Uge},
    {Op::Uge, Op::Ugt},   {Op::Slt, Op::Sle},   {Op::Sle, Op::Slt},   {Op::Sgt, Op::Sge},   {Op::Sge, Op::Sgt},
    {Op::FOeq, Op::FUne}, {Op::FOlt, Op::FUle}, {Op::FOle, Op::FUlt}, {Op::FOgt, Op::FUge}, {Op::FOge, Op::FUgt},
    {Op::FOne, Op::FUeq}, {Op::FOrd, Op::FUno}, {Op::FUno, Op::FOrd}, {Op::FUeq, Op::FOne}, {Op::FUlt, Op::FOle},
    {Op::FUle, Op::FOlt}, {Op::FUgt, Op::FOge}, {Op::FUge, Op::FOgt}, {Op::FUne, Op::FOeq},
};

const CompareForms& forms_of(Op op) { return kCompareForms[static_cast<u16>(op) - static_cast<u16>(Op::Eq)]; }

}  // namespace

std::optional<i64> fold_integer(Op op, unsigned to, unsigned from, std::span<const i64> operands) {
  const Folded result = fold(op, from, operands);
  return result ? std::optional(sign_extend(*result, to)) : std::nullopt;
}

Op swapped_compare(Op op) { return forms_of(op).swapped; }
Op inverse_compare(Op op) { return forms_of(op).inverse; }

}  // namespace tessera
