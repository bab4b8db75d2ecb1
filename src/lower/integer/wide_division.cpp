// Division of two words by a constant of one, with no call. The general case is the division of two words by one with
// a reciprocal, from Möller and Granlund, "Improved division by invariant integers" (2011).
#include "lower/integer/integers.h"
#include "lower/integer/reciprocal.h"

namespace tessera {
namespace {

class WideDivision {
 public:
  WideDivision(Lowering& lowering, NodeId dividend, u64 divisor)
      : lowering_(lowering),
        dividend_(dividend),
        type_(lowering.type_of(dividend)),
        word_(lowering.target.pointer),
        bits_(word_.bits()),
        divisor_(divisor) {}

  NodeId divide(bool wants_remainder) {
    const unsigned twos = std::countr_zero(divisor_);
    if (low_bits(bits_) % (divisor_ >> twos) != 0) return by_reciprocal(wants_remainder);
    const u64 odd = divisor_ >> twos;
    const NodeId shifted = twos == 0 ? dividend_ : lowering_.binary(Op::LShr, dividend_, twos);
    const NodeId left = remainder_by_sum(shifted, odd);
    if (!wants_remainder) return exact_quotient(lowering_.binary(Op::Sub, shifted, widened(left)), odd);
    const NodeId dropped = lowering_.binary(Op::And, limbs_of(lowering_, dividend_)[0], number(low_bits(twos)));
    return widened(twos == 0 ? left : lowering_.binary(Op::Or, lowering_.binary(Op::Shl, left, twos), dropped));
  }

 private:
  NodeId number(u64 value) { return lowering_.constant(word_, sign_extend(value, bits_)); }
  NodeId widened(NodeId value) { return lowering_.convert(Op::ZExt, type_, value); }
  NodeId joined(NodeId low, NodeId high) { return join_limbs(lowering_, type_, std::array{low, high}); }

  // A word's base leaves a remainder of one, so the two words may be added, and so may their carry.
  NodeId remainder_by_sum(NodeId value, u64 odd) {
    const Limbs limbs = limbs_of(lowering_, value);
    const NodeId sum = lowering_.binary(Op::Add, limbs[0], limbs[1]);
    const NodeId carry = lowering_.convert(Op::ZExt, word_, lowering_.compare(Op::UAddOverflow, limbs[0], limbs[1]));
    const NodeId folded = lowering_.binary(Op::Add, sum, carry);
    return lowering_.binary(Op::URem, folded, number(odd));
  }

  // One more of Newton's steps doubles the inverse's bits.
  NodeId exact_quotient(NodeId multiple, u64 odd) {
    const u128 half = modular_inverse(odd), inverse = half * (2 - half * odd);
    const NodeId factor = joined(number(static_cast<u64>(inverse)), number(static_cast<u64>(inverse >> bits_)));
    return lowering_.binary(Op::Mul, multiple, factor);
  }

  NodeId by_reciprocal(bool wants_remainder) {
    const Limbs limbs = limbs_of(lowering_, dividend_);
    const NodeId upper_quotient = lowering_.binary(Op::UDiv, limbs[1], number(divisor_));
    const NodeId upper =
        lowering_.binary(Op::Sub, limbs[1], lowering_.binary(Op::Mul, upper_quotient, number(divisor_)));
    // The divisor is moved up to the top of its word, and what is left of the dividend with it.
    const unsigned shift = bits_ - std::bit_width(divisor_);
    const NodeId divisor = number(divisor_ << shift);
    const NodeId rest = lowering_.binary(Op::Shl, joined(limbs[0], upper), shift);
    const Limbs parts = limbs_of(lowering_, rest);
    const u128 all_ones = ~u128{0} >> (128 - 2 * bits_);
    const NodeId reciprocal = widened(number(static_cast<u64>(all_ones / (divisor_ << shift))));
    const NodeId product = lowering_.binary(Op::Mul, widened(parts[1]), reciprocal);
    const Limbs estimate = limbs_of(lowering_, lowering_.binary(Op::Add, product, rest));
    NodeId quotient = lowering_.binary(Op::Add, estimate[1], 1);
    NodeId remainder = lowering_.binary(Op::Sub, parts[0], lowering_.binary(Op::Mul, quotient, divisor));
    const auto correct = [&](NodeId if_so, Op on_quotient, Op on_remainder) {
      quotient = lowering_.binary(on_quotient, quotient, lowering_.convert(Op::ZExt, word_, if_so));
      remainder = lowering_.select(if_so, lowering_.binary(on_remainder, remainder, divisor), remainder);
    };
    correct(lowering_.compare(Op::Ult, estimate[0], remainder), Op::Sub, Op::Add);
    correct(lowering_.compare(Op::Uge, remainder, divisor), Op::Add, Op::Sub);
    return wants_remainder ? widened(lowering_.binary(Op::LShr, remainder, shift)) : joined(quotient, upper_quotient);
  }

  Lowering& lowering_;
  NodeId dividend_;
  Type type_, word_;
  unsigned bits_;
  u64 divisor_;
};

}  // namespace

NodeId divide_two_words(Lowering& lowering, NodeId dividend, u64 divisor, bool wants_remainder) {
  return WideDivision(lowering, dividend, divisor).divide(wants_remainder);
}

}  // namespace tessera
