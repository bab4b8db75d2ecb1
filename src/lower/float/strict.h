// Floating point that follows the current rounding mode, and raises just the exceptions that IEEE 754 asks for.
//
// This is a way down of its own, beside `Lowering::make`. It builds from three things only: the effects of
// rules/families/strict.tess, library calls, and integer operations on a float's bits. It never makes an ordinary
// float operation, so it meets none of the rules for those, and nothing that raises a flag is moved, shared or dropped.
// A step that only some operands need is given harmless ones for the others, since both sides of a select are computed.
#pragma once

#include "lower/float/floats.h"

namespace tessera::strict {

inline constexpr i64 kSignalling = 1;  // the imm of a comparison that raises invalid for a quiet NaN too

// As Lowering::make, for arithmetic, comparisons and conversions, on scalars or vectors.
NodeId make(Lowering& lowering, Op op, Type type, Nodes args, i64 imm = 0);
inline NodeId make(Lowering& lowering, Op op, Type type, std::initializer_list<NodeId> args, i64 imm = 0) {
  return make(lowering, op, type, Nodes(args.begin(), args.size()), imm);
}
// To a wider or a narrower float, or to the same.
NodeId resize(Lowering& lowering, Type to, NodeId value);

// The rest is for the files strict_*.cpp, and takes scalars.

// Whether a rule selects the strict form of the operation.
bool supports(const Lowering& lowering, Op op, Type result, Type operand);
// What a rule or the target's hook gives for the operation of this name in strict.tess; none if neither does.
NodeId native(Lowering& lowering, std::string_view name, Type type, Nodes args);
NodeId native(Lowering& lowering, Op op, Type type, Nodes args);
// The wider type in which the target computes with this one, or else itself.
Type working_format(const Lowering& lowering, Type type);

NodeId from_integer(Lowering& lowering, Op op, Type real, NodeId value);
NodeId to_integer(Lowering& lowering, Op op, Type integer, NodeId value);

// A float as an integer, and what can be told from that with no exception.
struct FloatBits {
  FloatBits(Lowering& owner, NodeId value);
  NodeId constant(u128 value) const { return constant_from_bits(lowering, lowering.type_of(bits), value); }
  NodeId magnitude_is(Op order, u128 other) const { return lowering.compare(order, magnitude, constant(other)); }
  NodeId is_below_one() const { return magnitude_is(Op::Ult, format.power_of_two(0)); }
  NodeId fraction_mask() const;  // the bits that are worth less than one, unless it is below one

  Lowering& lowering;
  FloatFormat format;
  NodeId bits, magnitude, is_negative;
};

}  // namespace tessera::strict
