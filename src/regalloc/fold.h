// Lets an instruction work on a web's slot in the place of a register.
#pragma once

#include "regalloc/allocation.h"

namespace tessera::regalloc {

// Whether `use`, an operand, could do without a register.
bool can_fold(const Allocation& state, WebId web, const Use& use);

// Commits to that, if it can be done.
bool try_fold(Allocation& state, WebId web, const Use& use);

// What a slot for `bytes` is aligned to.
constexpr u32 slot_alignment(u32 bytes) { return bytes >= 16 ? 16 : std::bit_ceil(bytes); }

}  // namespace tessera::regalloc
