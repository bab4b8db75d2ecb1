// llvm.is.fpclass. As integers, the magnitudes of zeros, subnormal and normal numbers, infinities, signalling and
// quiet NaNs are consecutive ranges, so each run of wanted classes is one unsigned comparison.
#include "lower/float/floats.h"

namespace tessera {
namespace {

constexpr unsigned kRanges = 6;
// The intrinsic's mask bit for each range, in the order of their magnitudes.
constexpr unsigned kPositiveBits[kRanges] = {6, 7, 8, 9, 0, 1}, kNegativeBits[kRanges] = {5, 4, 3, 2, 0, 1};

unsigned wanted_ranges(unsigned classes, const unsigned (&bits)[kRanges]) {
  unsigned ranges = 0;
  for (unsigned i = 0; i < kRanges; ++i) ranges |= (classes >> bits[i] & 1) << i;
  return ranges;
}

class ClassTest {
 public:
  ClassTest(Lowering& lowering, NodeId value)
      : lowering_(lowering), format_(FloatFormat::of(lowering.type_of(value))), bits_(bits_of(lowering, value)) {}

  NodeId run(unsigned classes) {
    const unsigned positive = wanted_ranges(classes, kPositiveBits), negative = wanted_ranges(classes, kNegativeBits);
    NodeId result = lowering_.constant(lowering_.type_of(bits_).with_element(kI1), 0);
    NodeId magnitude = lowering_.binary(Op::And, bits_, constant(format_.sign() - 1));
    if (format_.stores_leading_one) magnitude = replace_unsupported(magnitude);
    result = either(result, magnitude, positive & negative, 0);
    result = either(result, bits_, positive & ~negative, 0);
    return either(result, bits_, negative & ~positive, format_.sign());
  }

 private:
  NodeId constant(u128 value) { return constant_from_bits(lowering_, lowering_.type_of(bits_), value); }

  // The first magnitude of a range, or the end of the last.
  u128 start(unsigned range) const {
    const u128 quiet = format_.quiet(), least_normal = u128{1} << format_.significand_bits();
    const u128 starts[] = {
        0, 1, least_normal, format_.infinity(), format_.infinity() + 1, format_.infinity() + quiet, format_.sign()};
    return starts[range];
  }

  // An x86_fp80 whose leading bit disagrees with its exponent counts as a quiet NaN.
  NodeId replace_unsupported(NodeId magnitude) {
    const NodeId leading = lowering_.binary(Op::And, bits_, constant(format_.leading_one()));
    const NodeId has_one = lowering_.compare(Op::Ne, leading, 0);
    const NodeId needs_one = lowering_.compare(Op::Uge, magnitude, constant(start(2)));
    const NodeId unsupported = lowering_.binary(Op::Xor, has_one, needs_one), nan = constant(start(5));
    bits_ = lowering_.select(unsupported, nan, bits_);
    return lowering_.select(unsupported, nan, magnitude);
  }

  // Whether `result` holds, or `value` is in one of `ranges` once they are moved up by `sign`.
  NodeId either(NodeId result, NodeId value, unsigned ranges, u128 sign) {
    while (ranges != 0) {
      const unsigned first = std::countr_zero(ranges), end = first + std::countr_one(ranges >> first);
      const u128 length = start(end) - start(first);
      const NodeId low = constant(start(first) + sign);
      const NodeId within = length == 1 ? lowering_.compare(Op::Eq, value, low)
                                        : lowering_.make(Op::Ult, lowering_.type_of(result),
                                                         {lowering_.binary(Op::Sub, value, low), constant(length)});
      result = lowering_.binary(Op::Or, result, within);
      ranges &= ~0U << end;
    }
    return result;
  }

  Lowering& lowering_;
  FloatFormat format_;
  NodeId bits_;
};

}  // namespace

NodeId test_float_class(Lowering& lowering, NodeId value, unsigned classes) {
  return ClassTest(lowering, value).run(classes);
}

}  // namespace tessera
