// The section .llvm_stackmaps, in version 3 of its format.
#pragma once

#include "finish/emit/emit.h"

namespace tessera {

// The code that stands in the place of a call with a stack map, or follows it. `call_bytes` is the length of that call.
std::span<const u8> patch_area(const FunctionInfo& info, const StackMap& map, size_t call_bytes);

// A copy of the map in `kept`, for the place `label`.
MappedPlace keep_map(const FunctionInfo& info, const StackMap& map, Label label, Arena& kept);

// Does nothing if no function has a stack map.
void add_stack_maps(const EmittedModule& emitted, object::ObjectFile& file);

}  // namespace tessera
