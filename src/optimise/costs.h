// What may be done with a node, and roughly how much code it makes.
#pragma once

#include "optimise/function.h"

namespace tessera::optimise {

inline bool is_call(const Node& node) {
  return node.op == Op::Call || node.op == Op::Intrinsic || node.op == Op::InlineAsm;
}
inline bool is_marker(Known known) { return known == Known::LifetimeStart || known == Known::LifetimeEnd; }

inline bool concerns_frame(Known known) { return known == Known::AsksOfFrame || known == Known::NeedsFrame; }

// In instructions.
u32 cost_of(const Function& function, const Node& node);

// Whether it is pure, and cannot trap or take long on operands that it was never meant to get.
bool may_speculate(const Function& function, const Node& node);

// Whether a load may find another value than this one after it is stored.
bool is_rounded_by_store(const Function& function, NodeId value);

// Whether a call reads no memory, not even to copy an argument.
bool is_blind_call(const Function& function, const Node& call);

// Whether it is a call that may go if its result is unused.
bool is_idle_call(const Function& function, const Node& node);

}  // namespace tessera::optimise
