#pragma once

#include "machine/machine.h"
#include "place/place.h"

namespace tessera {

// Tiles a placed graph with the target's rules. Blocks keep their numbers.
void select_instructions(const Graph& graph, const Placement& placement, MachineFunction& function);

// After selection, for a function that needs one. Refuses if no register is free.
void choose_base_pointer(MachineFunction& function);

// Removes repeated and needless instructions from machine code in SSA form, and marks whose flags are used.
void simplify_machine_code(MachineFunction& function);

}  // namespace tessera
