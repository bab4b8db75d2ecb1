// The ways down from what a target lacks. Each function takes a node that is not in the graph, whose operands are,
// and gives the value that stands for it (none for a void node).
#pragma once

#include "lower/build/builder.h"

namespace tessera {

// Any node that the target does not support; chooses among the functions below.
NodeId legalise(Lowering& lowering, const Node& node);
// A node whose result or operands include a vector.
NodeId legalise_vector(Lowering& lowering, const Node& node);
// The shared `combine` and `expand` rules; none if no rule applies.
NodeId combine_by_rules(Lowering& lowering, const Node& node);
NodeId expand_by_rules(Lowering& lowering, const Node& node);

// These two come before `supports` is asked, since they improve on or rule out what a target has.
// A scalar division or remainder by a constant, through shifts and multiplications; none if it stays as it is.
NodeId divide_by_constant(Lowering& lowering, const Node& node);
constexpr bool is_division(Op op) { return op >= Op::UDiv && op <= Op::SRem; }
// Any node of the source whose Access has an ordering, a Load or Store too.
NodeId lower_atomic(Lowering& lowering, const Node& node, bool result_is_used);

// As divide_by_constant, where the divisor, zero-extended, is known: in every lane, for a vector.
NodeId divide_by(Lowering& lowering, const Node& node, u64 divisor);

// A Load or a Store of a legal type, as smaller ones that are aligned.
NodeId split_unaligned(Lowering& lowering, const Node& node);

// One member of an aggregate value, which is a Parts or an Undef node.
NodeId member_of(Lowering& lowering, NodeId aggregate, u64 index);

// A value of any type as the legal values that carry it along an edge. Their types depend on its type alone.
void leaf_types(Lowering& lowering, Type type, Vec<Type>& out);
void split_into_leaves(Lowering& lowering, NodeId value, Vec<NodeId>& out);
NodeId join_leaves(Lowering& lowering, Type type, Nodes& leaves);  // takes its share from the front
// The same for an illegal vector type.
void vector_leaf_types(Lowering& lowering, Type type, Vec<Type>& out);
void split_vector_into_leaves(Lowering& lowering, NodeId value, Vec<NodeId>& out);
NodeId join_vector_leaves(Lowering& lowering, Type type, Nodes& leaves);

// A call to an llvm.* function that has no operation of its own.
struct IntrinsicCall {
  std::string_view name;  // whole, with its type suffixes
  Type type;
  Nodes args;                                 // metadata operands are Const nodes: see the readers
  std::span<const ParamAttrs> params;         // for their alignments
  u8 flags = 0;                               // NodeFlags
  Type signature;                             // as declared, with its pointers
  std::span<const std::string_view> strings;  // the source's, which metadata operands index
};
// Fails if it is unknown.
NodeId lower_intrinsic(Lowering& lowering, const IntrinsicCall& call);
// These give nothing if the intrinsic is not of their kind, and none for a void one.
std::optional<NodeId> lower_vector_intrinsic(Lowering& lowering, const IntrinsicCall& call);
std::optional<NodeId> lower_frame_intrinsic(Lowering& lowering, const IntrinsicCall& call);

void copy_memory(Lowering& lowering, NodeId to, NodeId from, NodeId size, Access to_access, Access from_access);
// For where a call would overwrite what is being copied to.
void copy_without_call(Lowering& lowering, NodeId to, NodeId from, u64 size, Access to_access, Access from_access);

// Calls a C or compiler-runtime routine. Integers narrower than a register are extended as `is_signed` says.
NodeId call_library(Lowering& lowering, std::string_view name, Type result, Nodes args, bool is_signed = false);
// The same, but always by this very name.
NodeId call_by_convention(Lowering& lowering, std::string_view name, CallingConv convention, Type result, Nodes args,
                          bool is_signed = false);

}  // namespace tessera
