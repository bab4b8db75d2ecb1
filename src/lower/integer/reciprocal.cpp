#include "lower/integer/reciprocal.h"

namespace tessera {
namespace {

struct Scaled {
  u128 multiplier;
  unsigned shift;
};

// The least shift for which m = ceil(2^(bits + shift) / divisor) serves dividends up to 2^precision. It does when
// the error of the rounding, m * divisor - 2^(bits + shift), is at most 2^(bits + shift - precision).
Scaled least_reciprocal(u64 divisor, unsigned bits, unsigned precision) {
  for (unsigned shift = 0;; ++shift) {
    const u128 scale = u128{1} << (bits + shift);
    const u128 multiplier = scale / divisor + 1;
    if (multiplier * divisor - scale <= scale >> precision) return {multiplier, shift};
  }
}

}  // namespace

UnsignedReciprocal unsigned_reciprocal(u64 divisor, unsigned bits, unsigned dividend_bits) {
  const auto [multiplier, shift] = least_reciprocal(divisor, bits, dividend_bits);
  if (multiplier >> bits == 0) return {.multiplier = static_cast<u64>(multiplier), .after = shift};
  if (divisor % 2 == 0) {
    // A shorter dividend needs a shorter multiplier.
    const unsigned twos = std::countr_zero(divisor);
    UnsignedReciprocal result = unsigned_reciprocal(divisor >> twos, bits, dividend_bits - twos);
    result.before = twos;
    return result;
  }
  return {.multiplier = static_cast<u64>(multiplier) & low_bits(bits), .after = shift - 1, .overflowed = true};
}

SignedReciprocal signed_reciprocal(u64 divisor, unsigned bits) {
  const auto [multiplier, shift] = least_reciprocal(divisor, bits, bits - 1);
  return {static_cast<u64>(multiplier), shift};
}

u64 modular_inverse(u64 odd) {
  // Each of Newton's steps doubles the number of correct bits, of which there are three at first.
  u64 inverse = odd;
  while (inverse * odd != 1) inverse *= 2 - inverse * odd;
  return inverse;
}

}  // namespace tessera
