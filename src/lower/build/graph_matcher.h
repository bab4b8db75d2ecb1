// What `combine` and `expand` rules may ask.
#pragma once

#include "lower/vector/vector.h"
#include "machine/rule_functions.h"

namespace tessera {

class GraphMatcher : public rule::Matcher {
 public:
  explicit GraphMatcher(Lowering& lowering) : Matcher(lowering.graph(), lowering.info), lowering_(lowering) {}

  const Node& lane_of(NodeId id) const {
    return graph[graph[id].type.is_vector() ? vectors::uniform_constant_or_self(lowering_, id) : id];
  }
  bool is_constant(NodeId id) const { return lane_of(id).op == Op::Const; }
  bool one_use(NodeId id) const { return graph[id].has(kSoleUse); }
  i64 zeros(NodeId id) const { return static_cast<i64>(lowering_.known_bits(id).zeros); }
  i64 ones(NodeId id) const { return static_cast<i64>(lowering_.known_bits(id).ones); }
  i64 sign_bits(NodeId id) const { return lowering_.sign_bits(id); }
  bool is_legal(Type type) const { return lowering_.is_legal(type); }
  bool supports(Op op, Type result, Type operand) const { return lowering_.supports(op, result, operand); }

 private:
  Lowering& lowering_;
};

}  // namespace tessera
