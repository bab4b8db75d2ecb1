// The constants that turn a division into a multiplication, after Granlund and Montgomery, "Division by invariant
// integers using multiplication" (1994). Widths are at most 64 bits.
#pragma once

#include "support/bits.h"

namespace tessera {

// With t = umulhi(x >> before, multiplier), the quotient is t >> after. If the multiplier has lost a one above its
// top bit, the quotient is (((x - t) >> 1) + t) >> after.
struct UnsignedReciprocal {
  u64 multiplier = 0;
  unsigned before = 0;
  unsigned after = 0;
  bool overflowed = false;
};

// For dividends below 2^dividend_bits, and a divisor below 2^(bits - 1) that is not a power of two.
UnsignedReciprocal unsigned_reciprocal(u64 divisor, unsigned bits, unsigned dividend_bits);

// The quotient is ((x * multiplier) >> (bits + after)) + (x < 0), where the multiplier is unsigned.
struct SignedReciprocal {
  u64 multiplier = 0;
  unsigned after = 0;
};

// For a positive divisor that is not a power of two.
SignedReciprocal signed_reciprocal(u64 divisor, unsigned bits);

// The number whose product with `odd` is one, modulo 2^64.
u64 modular_inverse(u64 odd);

}  // namespace tessera
