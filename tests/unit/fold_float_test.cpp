// Folded floats are those that the host computes.
#include "analysis/fold_float.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <random>

namespace tessera {
namespace {

template <class Float, class Bits>
class Checker {
 public:
  void run() {
    for (int turn = 0; turn < 100000; ++turn) {
      const Float a = any(), b = random_() % 4 == 0 ? std::nextafter(-a, any()) : any();
      if (!is_plain(a) || !is_plain(b)) continue;
      expect(Op::FAdd, {bits(a), bits(b)}, a + b);
      expect(Op::FSub, {bits(a), bits(b)}, a - b);
      expect(Op::FMul, {bits(a), bits(b)}, a * b);
      expect(Op::FDiv, {bits(a), bits(b)}, a / b);
      expect(Op::CopySign, {bits(a), bits(b)}, std::copysign(a, b));
      expect(Op::Sqrt, {bits(a)}, std::sqrt(a));
      expect(Op::FNeg, {bits(a)}, -a);
      expect(Op::FAbs, {bits(a)}, std::fabs(a));
      check_comparisons(a, b);
      check_conversions(a);
    }
    EXPECT_GT(folded_, 700000);
  }

 private:
  static constexpr Type kType = Type::floating(8 * sizeof(Float));

  static i64 bits(Float value) { return std::bit_cast<Bits>(value); }
  static bool is_plain(Float value) { return std::isnormal(value) || value == 0; }

  // Any bits, or few digits near one, which often lie halfway when they are rounded.
  Float any() {
    if (random_() % 4 == 0) return std::bit_cast<Float>(static_cast<Bits>(random_()));
    const i64 digits = static_cast<i64>(random_()) >> random_() % 64;
    return std::ldexp(static_cast<Float>(digits), static_cast<int>(random_() % 96) - 64);
  }

  void expect(Op op, std::initializer_list<i64> operands, Float wanted, Type from = kType) {
    const std::optional<i64> got = fold_float(op, kType, from, {operands.begin(), operands.size()});
    if (!got) return;
    ++folded_;
    ASSERT_TRUE(is_plain(wanted));
    ASSERT_EQ(*got, bits(wanted)) << static_cast<int>(op) << ' ' << *operands.begin() << ' ' << operands.end()[-1];
  }

  static void check_comparisons(Float a, Float b) {
    const std::pair<Op, bool> answers[] = {{Op::FOeq, a == b}, {Op::FUne, a != b}, {Op::FOlt, a < b},
                                           {Op::FUle, a <= b}, {Op::FUgt, a > b},  {Op::FOge, a >= b},
                                           {Op::FOrd, true},   {Op::FUno, false}};
    const i64 operands[] = {bits(a), bits(b)};
    for (const auto& [op, answer] : answers) ASSERT_EQ(fold_float(op, kI1, kType, operands), answer ? -1 : 0);
  }

  void check_conversions(Float value) {
    const i64 whole = static_cast<i64>(random_()) >> random_() % 64, operand[] = {bits(value)};
    expect(Op::SiToFp, {whole}, static_cast<Float>(whole), kI64);
    expect(Op::UiToFp, {whole}, static_cast<Float>(static_cast<u64>(whole)), kI64);
    expect(Op::UiToFp, {static_cast<i32>(whole)}, static_cast<Float>(static_cast<u32>(whole)), kI32);
    const double wide = static_cast<double>(value) / 3;
    expect(Op::FpTrunc, {std::bit_cast<i64>(wide)}, static_cast<Float>(wide), kF64);
    const double cut = std::trunc(value);
    ASSERT_EQ(fold_float(Op::FpToSi, kI32, kType, operand),
              cut >= -0x1p31 && cut < 0x1p31 ? std::optional<i64>(static_cast<i32>(cut)) : std::nullopt);
    ASSERT_EQ(fold_float(Op::FpToUi, kI64, kType, operand),
              cut >= 0 && cut < 0x1p64 ? std::optional<i64>(static_cast<u64>(cut)) : std::nullopt);
  }

  std::mt19937_64 random_{1};
  int folded_ = 0;
};

TEST(FoldFloat, Floats) { Checker<float, i32>().run(); }

TEST(FoldFloat, Doubles) { Checker<double, i64>().run(); }

}  // namespace
}  // namespace tessera
