// Atomic accesses by the routines that libraries have for each size: libatomic's, or the older __sync ones.
#pragma once

#include "lower/build/builder.h"

namespace tessera {

// As C's memory_order numbers it.
int c_order(Ordering ordering);
// The part of an ordering that bears on a load.
Ordering without_release(Ordering ordering);

// The old value of an aligned integer; nothing if no routine does `op`. The address is the last operand.
std::optional<NodeId> call_atomic_routine(Lowering& lowering, Op op, Type type, Nodes operands, Access access);

}  // namespace tessera
