// Lets an instruction work on a web's slot in the place of a register.
#pragma once

#include "regalloc/allocation.h"

namespace tessera::regalloc {

// Whether `use`, an operand, could do without a register.
bool can_fold(const Allocation& state, WebId web, const Use& use);

// Commits to that, if it can be done.
bool try_fold(Allocation& state, WebId web, const Use& use);

}  // namespace tessera::regalloc
