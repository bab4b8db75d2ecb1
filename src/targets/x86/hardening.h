#pragma once

#include "machine/machine.h"

namespace tessera::TESSERA_MODE {

// Thunks, fences, checks of callees' types and the clearing of registers, in code that is otherwise finished.
void harden(MachineFunction& function);

// The number for a type of function, changed if it or its negation would read as a mark for indirect branches.
u32 stated_type(u32 type_id);

}  // namespace tessera::TESSERA_MODE
