// What `combine` rules may ask while optimising. No type is legal yet, and no operation is known to be supported.
#pragma once

#include "machine/rule_functions.h"
#include "optimise/builder.h"

namespace tessera::optimise {

class GraphMatcher {
 public:
  explicit GraphMatcher(Builder& builder) : builder_(builder) {}

  const Node& operator[](NodeId id) const { return builder_.function[id]; }
  const Node& lane_of(NodeId id) const { return builder_.function[id]; }
  bool is_constant(NodeId id) const { return lane_of(id).op == Op::Const; }
  bool one_use(NodeId id) const { return builder_.function.uses(id) == 1; }
  bool nuw(NodeId id) const { return lane_of(id).has(kNoUnsignedWrap); }
  bool nsw(NodeId id) const { return lane_of(id).has(kNoSignedWrap); }
  i64 zeros(NodeId id) const { return static_cast<i64>(builder_.bits.known(id).zeros); }
  i64 ones(NodeId id) const { return static_cast<i64>(builder_.bits.known(id).ones); }
  i64 sign_bits(NodeId id) const { return builder_.bits.sign_bits(id); }
  static bool is_legal(Type /*type*/) { return false; }
  static bool supports(Op /*op*/, Type /*result*/, Type /*operand*/) { return false; }

 private:
  Builder& builder_;
};

}  // namespace tessera::optimise
