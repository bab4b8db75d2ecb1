// The generic intrinsics that have no operation of their own. Each function here may rely on the argument types that
// its row of the table in intrinsics.cpp states, and its result is checked against the call's type afterwards.
#pragma once

#include "lower/build/legalise.h"

namespace tessera::intrinsics {

// `detail` comes from the row, and tells the members of a family apart.
using Handler = NodeId(Lowering& lowering, const IntrinsicCall& call, int detail);

[[noreturn]] void fail_signature(const IntrinsicCall& call);
// The call's result, which is a struct of these two.
NodeId pair(Lowering& lowering, const IntrinsicCall& call, NodeId first, NodeId second);
// Lowers a call on vectors as one call for each lane.
NodeId lane_by_lane(Lowering& lowering, const IntrinsicCall& call, Handler* handler, int detail);
// The target's operation for an intrinsic.
std::optional<Op> find_target_op(const Target& target, std::string_view intrinsic);

// memory/intrinsics.cpp
enum MemoryDetail : u8 { kMayCall, kNeverCalls };
Handler copy, move, fill;

// integer/intrinsics.cpp
Handler with_overflow;  // `detail` is the Op that tells of the overflow
enum FixedPointDetail : u8 { kSigned = 1, kSaturates = 2 };
Handler multiply_fixed, divide_fixed;

// float/intrinsics.cpp
Handler math;  // `detail` indexes kMathFunctions
enum PowerDetail : u8 { kMayMultiply, kAlwaysCalls };
Handler integer_power, scale_by_power, split_exponent, split_fraction, sine_and_cosine, canonicalise, classify;
Handler to_half_bits, from_half_bits;
enum StateDetail : u8 { kEnvironment, kMode };
Handler get_float_state, set_float_state, reset_float_state;

// vector/predicated.cpp
Handler predicated;

// float/constrained.cpp
Handler constrained;

}  // namespace tessera::intrinsics
