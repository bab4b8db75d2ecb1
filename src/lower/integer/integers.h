// The integer legaliser. A limb is a legal integer that holds a part of an illegal one.
//
// Invariants:
//   - A scalar integer of an illegal type is a constant, or a Parts node of limbs. The least significant comes first,
//     whatever the target's byte order.
//   - One that fits a register has one limb, of the smallest legal type that holds it. A wider one has limbs as wide as
//     a pointer. Their type and number depend on its type alone, so both ends of an edge agree.
//   - The bits of the last limb above the value's width are unspecified. Whoever reads them extends the value first.
//   - Such bits never reach `expand_wide_integer`: a type that does not fill its limbs is first promoted to one that
//     does.
#pragma once

#include "lower/build/builder.h"

namespace tessera {

using Limbs = Vec<NodeId>;

inline unsigned word_bits(const Lowering& lowering) { return lowering.target.pointer.bits(); }
inline bool is_wide(const Lowering& lowering, Type type) { return type.bits() > word_bits(lowering); }

// The smallest legal integer type, i1 aside, of at least `bits` bits; past a word, the next multiple of one.
Type container_type(const Lowering& lowering, unsigned bits);
Type limb_type(const Lowering& lowering, Type type);
unsigned limb_count(const Lowering& lowering, Type type);

// A legal value is its own single limb.
Limbs limbs_of(Lowering& lowering, NodeId value);
NodeId join_limbs(Lowering& lowering, Type type, Nodes limbs);
// The value of an integer of any width, if it is a constant that fits 64 bits unsigned.
std::optional<u64> small_constant(Lowering& lowering, NodeId value);
NodeId power_of_two(Lowering& lowering, Type type, unsigned exponent);

// Trunc, ZExt, SExt and AnyExt.
NodeId resize_integer(Lowering& lowering, const Node& node);
NodeId load_integer(Lowering& lowering, const Node& node);
void store_integer(Lowering& lowering, const Node& node);

// The type on which an integer operation works: that of the operands, for a comparison.
Type working_type(const Lowering& lowering, const Node& node);
// Does the operation in a wider type.
NodeId promote_integer(Lowering& lowering, const Node& node, Type wider);
// Does it limb by limb; none for the operations that the `expand` rules define by others.
NodeId expand_wide_integer(Lowering& lowering, const Node& node);

// Sums wrap at the end of the limbs.
Limbs add_limbs(Lowering& lowering, Nodes a, Nodes b);
bool has_high_product(const Lowering& lowering);
NodeId multiply_wide(Lowering& lowering, NodeId a, NodeId b);
// Unsigned, by a constant that fits a word and is no power of two.
NodeId divide_two_words(Lowering& lowering, NodeId dividend, u64 divisor, bool wants_remainder);
// A division or remainder that the target lacks, of a type that fills its limbs.
NodeId divide_slowly(Lowering& lowering, const Node& node);

inline bool is_zero(const Lowering& lowering, NodeId value) { return lowering.constant_value(value) == 0; }

}  // namespace tessera
