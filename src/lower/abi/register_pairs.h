// An integer of two words is no legal type, but a few instructions, and inline assembly, want it in a pair of
// registers. A target with a `pair_class` has operations that put it there and take it out again. Such a value may be
// used only by the operation that it was made for.
#pragma once

#include "lower/build/builder.h"

namespace tessera {

// These two leave a value of a legal type as it is.
NodeId into_register(Lowering& lowering, NodeId value);
NodeId out_of_register(Lowering& lowering, NodeId value);

// Makes an operation that the target supports, whose operands or result may be pairs.
NodeId make_with_pairs(Lowering& lowering, Op op, Type type, Nodes args, i64 imm = 0);

}  // namespace tessera
