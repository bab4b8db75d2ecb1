// Scalar floats that the target lacks, or lacks an operation on. A value of an illegal float type is a constant, or
// a Parts node whose one operand is the integer with the same bits.
#pragma once

#include <array>

#include "lower/build/builder.h"

namespace tessera {

// Sign, exponent and significand, from the top bit down.
struct FloatFormat {
  unsigned exponent_bits;
  unsigned precision;       // of the significand, with its leading one
  bool stores_leading_one;  // as x86_fp80 does

  static FloatFormat of(Type type);
  unsigned significand_bits() const { return stores_leading_one ? precision : precision - 1; }
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  u128 sign() const { return u128{1} << (exponent_bits + significand_bits()); }
  u128 leading_one() const { return stores_leading_one ? u128{1} << (precision - 1) : 0; }
  u128 quiet() const { return u128{1} << (precision - 2); }  // the bit of a NaN
  u128 power_of_two(int exponent) const;                     // infinity if it is too large
  u128 infinity() const { return power_of_two(bias() + 1); }
};

// A constant of a float or an integer type, from its bits.
NodeId constant_from_bits(Lowering& lowering, Type type, u128 bits);
inline NodeId bits_of(Lowering& lowering, NodeId value) {
  return lowering.convert(Op::Bitcast, lowering.type_of(value).as_integer(), value);
}

// These give none for what they have no way to do.
NodeId legalise_float_operation(Lowering& lowering, const Node& node);
NodeId legalise_float_conversion(Lowering& lowering, const Node& node);
NodeId legalise_bitcast(Lowering& lowering, const Node& node);
NodeId change_sign(Lowering& lowering, const Node& node);  // FNeg, FAbs or CopySign, on the bits

// Ways down that make no float operation of their own, and so serve strict floating point too.
NodeId call_float_routine(Lowering& lowering, Op op, Nodes args, i64 imm);  // for arithmetic; none if it has none
NodeId compare_in_runtime(Lowering& lowering, Op op, NodeId a, NodeId b);
NodeId convert_in_runtime(Lowering& lowering, Op op, Type to, NodeId value);
// The type that the runtime's conversions have for an integer of `bits` bits; void if they stop short of it.
Type runtime_integer(const Lowering& lowering, unsigned bits);
NodeId to_wide_integer(Lowering& lowering, Type integer, NodeId value);

// half.cpp
// A shift to the right, after which the last bit is also set if any that fell off was.
NodeId shift_with_sticky_bit(Lowering& lowering, NodeId value, NodeId count);
NodeId extend_half(Lowering& lowering, NodeId value, bool quiets);    // to a float; `quiets` a signalling NaN
NodeId truncate_to_short(Lowering& lowering, Type to, NodeId value);  // to the nearest half or bfloat

// A wider float on its way to a half or a bfloat. The numbers are i32.
struct UnroundedShort {
  Type type;
  unsigned spare_bits;  // by which a float's fraction is longer
  NodeId sign;          // in its place in `type`
  NodeId is_finite;
  NodeId magnitude;  // the bits of `type`, up to infinity's, and the spare ones, of which the last is sticky
  NodeId fraction;   // as a float would have it, but sticky
};
UnroundedShort take_apart_as_short(Lowering& lowering, Type to, NodeId value);
NodeId join_as_short(Lowering& lowering, const UnroundedShort& parts, NodeId rounded);  // the magnitude, if finite

// bfloat.cpp. All of these take vectors too.
NodeId legalise_bfloat(Lowering& lowering, const Node& node);  // none if it is left to the other ways down
NodeId extend_bfloat(Lowering& lowering, NodeId value);        // to a float; a signalling NaN stays one
// An integer that a float holds exactly unless it overflows, and that rounds to a bfloat as `value` does in any mode.
NodeId shorten_for_bfloat(Lowering& lowering, NodeId value, bool is_signed);
// Two doubles whose sum is exact, and rounds to a bfloat as that of `a` and `b` does. Those have at most 16 digits.
std::array<NodeId, 2> bring_close_for_bfloat(Lowering& lowering, NodeId a, NodeId b);

// llvm.is.fpclass, on a scalar or a vector.
inline constexpr unsigned kSignallingNanClass = 1;
NodeId test_float_class(Lowering& lowering, NodeId value, unsigned classes);

// The functions that an Op::Math node can stand for, by its imm.
inline constexpr std::string_view kMathFunctions[] = {"pow",  "atan2", "sin",  "cos",  "tan",  "asin",
                                                      "acos", "atan",  "sinh", "cosh", "tanh", "exp",
                                                      "exp2", "exp10", "log",  "log2", "log10"};
inline constexpr i64 kBinaryMathFunctions = 2;  // they come first

}  // namespace tessera
