// The instructions that a description names with an `intrinsic` or a `serves` clause.
//
// A vector with fewer lanes than an instruction takes, or a scalar, goes in its first lanes. Of several forms with one
// name or service, the first is taken that needs no such padding, or else the first that fits.
#pragma once

#include "lower/build/legalise.h"

namespace tessera {

// What goes in the lanes that an instruction reads and a call does not use.
enum class Padding : u8 {
  Anything,
  Zeros,    // which never saturate
  Repeats,  // of a lane that is in use, which raise no float exception of their own
};

// Nothing if neither an instruction nor a table of composed.h has the intrinsic's name, and none for a void one. Under
// strict floating point, an instruction that works on floats is an effect, and is padded with repeats.
std::optional<NodeId> lower_target_intrinsic(Lowering& lowering, const IntrinsicCall& call,
                                             Padding padding = Padding::Anything);

// The results of the instruction that serves this; nothing if there is none for these types.
// Only the results may be padded.
std::optional<Nodes> use_instruction(Lowering& lowering, Service service, std::span<const Type> results, Nodes args);
// For one result: none if there is no such instruction.
NodeId use_instruction(Lowering& lowering, Service service, Type result, std::initializer_list<NodeId> args);
bool has_instruction(const Lowering& lowering, Service service);

// The instruction for an intrinsic whose arguments and results the target has had to rearrange.
Nodes use_named_instruction(Lowering& lowering, std::string_view name, std::span<const Type> results, Nodes args);

}  // namespace tessera
