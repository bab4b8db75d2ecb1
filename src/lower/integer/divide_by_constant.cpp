// Division and remainder by a constant, through shifts and multiplications.
#include "lower/build/legalise.h"
#include "lower/integer/integers.h"
#include "lower/integer/reciprocal.h"

namespace tessera {
namespace {

class ConstantDivision {
 public:
  ConstantDivision(Lowering& lowering, const Node& node)
      : lowering_(lowering), node_(node), x_(node.arg[0]), type_(node.type), bits_(node.type.bits()) {}

  NodeId divide_unsigned(u64 divisor) {
    const bool wants_remainder = node_.op == Op::URem || node_.op == Op::SRem;
    if (std::has_single_bit(divisor)) {
      return wants_remainder ? lowering_.binary(Op::And, x_, unsigned_constant(divisor - 1))
                             : shift(Op::LShr, x_, std::countr_zero(divisor));
    }
    if (has_two_words(divisor)) return divide_two_words(lowering_, x_, divisor, wants_remainder);
    if (!multiplies()) return {};
    const NodeId quotient = is_exact() ? exact_quotient(Op::LShr, divisor) : unsigned_quotient(divisor);
    return wants_remainder ? remainder(quotient, divisor) : quotient;
  }

  NodeId divide_signed(i64 divisor) {
    const u64 magnitude = divisor < 0 ? -static_cast<u64>(divisor) : divisor;
    const bool is_power = std::has_single_bit(magnitude);
    if (divisor > 0 && leading_zeros() > 0) return divide_unsigned(magnitude);
    if (!is_power && has_two_words(magnitude)) return divide_magnitudes(magnitude, divisor < 0);
    if (!multiplies() && !(is_power && (is_exact() || !has_instruction()))) return {};
    const NodeId quotient = is_exact() ? exact_quotient(Op::AShr, magnitude)
                            : is_power ? shift(Op::AShr, rounded_towards_zero(magnitude), std::countr_zero(magnitude))
                                       : signed_quotient(magnitude);
    if (node_.op == Op::SDiv) return divisor < 0 ? lowering_.binary(Op::Sub, unsigned_constant(0), quotient) : quotient;
    if (!is_power) return remainder(quotient, magnitude);
    const NodeId mask = lowering_.binary(Op::Xor, unsigned_constant(magnitude - 1), -1);
    return lowering_.binary(Op::Sub, x_, lowering_.binary(Op::And, rounded_towards_zero(magnitude), mask));
  }

 private:
  bool has_instruction() const { return lowering_.supports(node_.op, type_); }
  bool multiplies() const {
    return bits_ <= 64 && !lowering_.info.min_size &&
           (is_exact() || !product_type().is_void() || has_high_product(lowering_));
  }
  bool is_exact() const { return (node_.op == Op::UDiv || node_.op == Op::SDiv) && node_.has(kNoUnsignedWrap); }

  // Where the product has 64 bits, one reciprocal does for an exact division.
  bool has_two_words(u64 divisor) const {
    return !type_.is_vector() && bits_ == 2 * word_bits(lowering_) && fits_unsigned(divisor, word_bits(lowering_)) &&
           lowering_.info.optimise && !lowering_.info.opt_size && !(is_exact() && multiplies()) &&
           has_high_product(lowering_);
  }

  NodeId divide_magnitudes(u64 divisor, bool is_negative) {
    NodeId sign = shift(Op::AShr, x_, bits_ - 1);
    const auto with_sign = [&](NodeId value) {
      return lowering_.binary(Op::Sub, lowering_.binary(Op::Xor, value, sign), sign);
    };
    const NodeId result = divide_two_words(lowering_, with_sign(x_), divisor, node_.op == Op::SRem);
    if (is_negative && node_.op == Op::SDiv) sign = lowering_.binary(Op::Xor, sign, -1);
    return with_sign(result);
  }

  NodeId unsigned_constant(u64 value) {
    return bits_ <= 64 ? lowering_.constant(type_, sign_extend(value, bits_))
                       : lowering_.wide_constant(type_, {&value, 1});
  }
  NodeId shift(Op op, NodeId value, unsigned amount) {
    return amount == 0 ? value : lowering_.binary(op, value, amount);
  }
  unsigned leading_zeros() {
    if (type_.is_vector()) return 0;
    return lowering_.is_legal(type_) ? std::countl_one(lowering_.known_bits(x_).zeros << (64 - bits_)) : 0;
  }

  NodeId remainder(NodeId quotient, u64 divisor) {
    return lowering_.binary(Op::Sub, x_, lowering_.binary(Op::Mul, quotient, unsigned_constant(divisor)));
  }

  NodeId exact_quotient(Op shift_right, u64 divisor) {
    const unsigned twos = std::countr_zero(divisor);
    const NodeId inverse = unsigned_constant(modular_inverse(divisor >> twos));
    return lowering_.binary(Op::Mul, shift(shift_right, x_, twos), inverse);
  }

  // A legal type that holds the whole product, if there is one: a plain multiplication is cheaper than a high one.
  Type product_type() const {
    if (type_.is_vector() || 2 * bits_ > word_bits(lowering_)) return kVoid;
    return container_type(lowering_, 2 * bits_ < 32 ? 32 : 2 * bits_);
  }

  // (value * multiplier) >> (bits + after), for a multiplier that is unsigned whatever the value is.
  NodeId scale(bool is_signed, NodeId value, u64 multiplier, unsigned after) {
    const Op shift_right = is_signed ? Op::AShr : Op::LShr;
    if (const Type wider = product_type(); !wider.is_void()) {
      const NodeId extended = lowering_.convert(is_signed ? Op::SExt : Op::ZExt, wider, value);
      const NodeId product = lowering_.binary(Op::Mul, extended, static_cast<i64>(multiplier));
      return lowering_.convert(Op::Trunc, type_, shift(shift_right, product, bits_ + after));
    }
    NodeId high = lowering_.binary(is_signed ? Op::SMulHigh : Op::UMulHigh, value, unsigned_constant(multiplier));
    if (is_signed && sign_extend(multiplier, bits_) < 0) high = lowering_.binary(Op::Add, high, value);
    return shift(shift_right, high, after);
  }

  NodeId unsigned_quotient(u64 divisor) {
    if (divisor >> (bits_ - 1) != 0)
      return lowering_.convert(Op::ZExt, type_, lowering_.compare(Op::Uge, x_, unsigned_constant(divisor)));
    const UnsignedReciprocal reciprocal = unsigned_reciprocal(divisor, bits_, bits_ - leading_zeros());
    if (!reciprocal.overflowed)
      return scale(false, shift(Op::LShr, x_, reciprocal.before), reciprocal.multiplier, reciprocal.after);
    const NodeId high = scale(false, x_, reciprocal.multiplier, 0);
    const NodeId half_gap = shift(Op::LShr, lowering_.binary(Op::Sub, x_, high), 1);
    return shift(Op::LShr, lowering_.binary(Op::Add, half_gap, high), reciprocal.after);
  }

  NodeId signed_quotient(u64 divisor) {
    const SignedReciprocal reciprocal = signed_reciprocal(divisor, bits_);
    const NodeId floor = scale(true, x_, reciprocal.multiplier, reciprocal.after);
    return lowering_.binary(Op::Add, floor, shift(Op::LShr, x_, bits_ - 1));
  }

  // Raises a negative dividend so that dropping its low bits rounds towards zero.
  NodeId rounded_towards_zero(u64 power) {
    if (power == 1) return x_;
    const NodeId signs = power == 2 ? x_ : shift(Op::AShr, x_, bits_ - 1);
    return lowering_.binary(Op::Add, x_, shift(Op::LShr, signs, bits_ - std::countr_zero(power)));
  }

  Lowering& lowering_;
  const Node& node_;
  NodeId x_;
  Type type_;
  unsigned bits_;
};

}  // namespace

NodeId divide_by_constant(Lowering& lowering, const Node& node) {
  if (node.type.is_vector() || node.type.bits() < 2) return {};
  const std::optional<u64> divisor = small_constant(lowering, node.arg[1]);
  return divisor ? divide_by(lowering, node, *divisor) : NodeId();
}

NodeId divide_by(Lowering& lowering, const Node& node, u64 divisor) {
  if (divisor == 0) return {};
  ConstantDivision division(lowering, node);
  if (node.op == Op::UDiv || node.op == Op::URem) return division.divide_unsigned(divisor);
  if (node.type.bits() > 64 && !fits_unsigned(divisor, 63)) return {};
  return division.divide_signed(sign_extend(divisor, node.type.bits()));
}

}  // namespace tessera
