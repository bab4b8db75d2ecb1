// A value of any type as the legal values that carry it along an edge.
#include "lower/build/legalise.h"
#include "lower/integer/integers.h"

namespace tessera {

void leaf_types(Lowering& lowering, Type type, Vec<Type>& out) {
  if (type.is_composite()) {
    const CompositeType& composite = lowering.module.composite(type);
    for (u64 i = 0; i < composite.count; ++i) leaf_types(lowering, composite.member(i), out);
    return;
  }
  type = lowering.lowered_type(type);
  if (lowering.is_legal(type)) {
    out.push_back(type);
  } else if (type.is_vector()) {
    vector_leaf_types(lowering, type, out);
  } else if (type.is_float()) {
    leaf_types(lowering, type.as_integer(), out);
  } else {
    out.resize(out.size() + limb_count(lowering, type), limb_type(lowering, type));
  }
}

void split_into_leaves(Lowering& lowering, NodeId value, Vec<NodeId>& out) {
  const Type type = lowering.type_of(value);
  if (type.is_composite()) {
    const u64 count = lowering.module.composite(type).count;
    for (u64 i = 0; i < count; ++i) split_into_leaves(lowering, member_of(lowering, value, i), out);
  } else if (lowering.is_legal(type)) {
    out.push_back(value);
  } else if (type.is_vector()) {
    split_vector_into_leaves(lowering, value, out);
  } else if (type.is_float()) {
    split_into_leaves(lowering, lowering.convert(Op::Bitcast, type.as_integer(), value), out);
  } else {
    out.append(limbs_of(lowering, value));
  }
}

NodeId join_leaves(Lowering& lowering, Type type, Nodes& leaves) {
  if (type.is_composite()) {
    const CompositeType& composite = lowering.module.composite(type);
    Vec<NodeId> members(lowering.arena);
    for (u64 i = 0; i < composite.count; ++i) members.push_back(join_leaves(lowering, composite.member(i), leaves));
    return lowering.append(Op::Parts, type, members);
  }
  type = lowering.lowered_type(type);
  const bool is_legal = lowering.is_legal(type);
  if (!is_legal && type.is_vector()) return join_vector_leaves(lowering, type, leaves);
  if (!is_legal && type.is_float())
    return lowering.convert(Op::Bitcast, type, join_leaves(lowering, type.as_integer(), leaves));
  const Nodes own = leaves.first(is_legal ? 1 : limb_count(lowering, type));
  leaves = leaves.subspan(own.size());
  return join_limbs(lowering, type, own);
}

}  // namespace tessera
