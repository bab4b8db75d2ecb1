// Scalar floats that the target lacks, or lacks an operation on. A value of an illegal float type is a constant, or
// a Parts node whose one operand is the integer with the same bits.
#pragma once

#include "lower/lowering.h"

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
  u128 power_of_two(int exponent) const;  // infinity if it is too large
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

// llvm.is.fpclass, on a scalar or a vector.
NodeId test_float_class(Lowering& lowering, NodeId value, unsigned classes);

// The functions that an Op::Math node can stand for, by its imm.
inline constexpr std::string_view kMathFunctions[] = {"pow",  "atan2", "sin",  "cos",  "tan",  "asin",
                                                      "acos", "atan",  "sinh", "cosh", "tanh", "exp",
                                                      "exp2", "exp10", "log",  "log2", "log10"};

}  // namespace tessera
