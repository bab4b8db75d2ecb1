// Checks that nothing writes a register that must keep its value, unless the frame's code makes up for it.
#pragma once

#include "machine/machine.h"

namespace tessera::check {

// Before allocation: no operand asks for a reserved register.
void check_fixed_operands(const MachineFunction& function);

// After allocation: the frame will save each callee-saved register that is written.
void check_saved_registers(const MachineFunction& function);

// With the frame: once the frame pointer or the base pointer is clobbered, no path reads it before it is set again.
void check_frame_pointers(const MachineFunction& function);

}  // namespace tessera::check
