#include "lower/integer/reciprocal.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace tessera {
namespace {

u64 divide_unsigned(u64 x, UnsignedReciprocal by, unsigned bits) {
  const auto high = static_cast<u64>(u128{x >> by.before} * by.multiplier >> bits);
  return (by.overflowed ? ((x - high) >> 1) + high : high) >> by.after;
}

i64 divide_signed(i64 x, SignedReciprocal by, unsigned bits) {
  return static_cast<i64>(i128{x} * by.multiplier >> (bits + by.after)) + (x < 0 ? 1 : 0);
}

bool unsigned_holds(u64 x, u64 divisor, unsigned bits, unsigned dividend_bits) {
  const UnsignedReciprocal by = unsigned_reciprocal(divisor, bits, dividend_bits);
  return fits_unsigned(by.multiplier, bits) && by.after < bits && divide_unsigned(x, by, bits) == x / divisor;
}

bool signed_holds(i64 x, u64 divisor, unsigned bits) {
  const SignedReciprocal by = signed_reciprocal(divisor, bits);
  return fits_unsigned(by.multiplier, bits) && divide_signed(x, by, bits) == x / static_cast<i64>(divisor);
}

TEST(Reciprocal, DividesEveryNarrowNumber) {
  for (unsigned bits = 3; bits <= 9; ++bits) {
    for (u64 divisor = 3; divisor <= low_bits(bits - 1); ++divisor) {
      if (std::has_single_bit(divisor)) continue;
      for (u64 x = 0; x <= low_bits(bits); ++x) {
        ASSERT_TRUE(signed_holds(sign_extend(x, bits), divisor, bits)) << x << " / " << divisor << " in " << bits;
        for (unsigned known = std::bit_width(x); known <= bits; ++known)
          ASSERT_TRUE(unsigned_holds(x, divisor, bits, known)) << x << " / " << divisor << " in " << bits;
      }
    }
  }
}

// The error grows with the dividend, and shows first beside a multiple of the divisor.
TEST(Reciprocal, DividesTheHardestWideNumbers) {
  EXPECT_TRUE(rc::check([] {
    const auto between = [](unsigned low, unsigned high) {
      return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
    };
    const unsigned bits = *rc::gen::element(16U, 32U, 33U, 63U, 64U), dividend_bits = bits - between(0, 3);
    for (int round = 0; round < 200; ++round) {
      const u64 divisor = *rc::gen::resize(100, rc::gen::arbitrary<u64>()) & low_bits(between(2, bits - 1));
      if (divisor == 0 || std::has_single_bit(divisor)) continue;
      const u64 most = low_bits(dividend_bits), multiple = most / divisor * divisor;
      for (const u64 x : {most, multiple, (multiple - 1) & most})
        RC_ASSERT(unsigned_holds(x, divisor, bits, dividend_bits));
      const auto greatest = static_cast<i64>(low_bits(bits - 1)),
                 last = greatest - greatest % static_cast<i64>(divisor);
      for (const i64 x : {greatest, last, last - 1, -last, 1 - last, -greatest - 1})
        RC_ASSERT(signed_holds(x, divisor, bits));
    }
  }));
}

TEST(Reciprocal, InvertsOddNumbers) {
  EXPECT_TRUE(rc::check([](u64 number) { RC_ASSERT(modular_inverse(number | 1) * (number | 1) == 1U); }));
}

}  // namespace
}  // namespace tessera
