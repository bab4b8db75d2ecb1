// The instructions that a description names with an `intrinsic` clause.
//
// A vector with fewer lanes than an instruction takes, or a scalar, goes in its first lanes. Of several forms with one
// name, the first is taken that needs no such padding, or else the first that fits.
#pragma once

#include "lower/legalise.h"

namespace tessera {

// Nothing if no instruction has the intrinsic's name, and none for a void one.
std::optional<NodeId> lower_target_intrinsic(Lowering& lowering, const IntrinsicCall& call);

// The results of the instruction with this name in Target::intrinsics; nothing if there is none for these types.
// Only the results may be padded.
std::optional<Nodes> use_instruction(Lowering& lowering, std::string_view name, std::span<const Type> results,
                                     Nodes args);
// For one result: none if there is no such instruction.
NodeId use_instruction(Lowering& lowering, std::string_view name, Type result, std::initializer_list<NodeId> args);
bool has_instruction(const Lowering& lowering, std::string_view name);

}  // namespace tessera
