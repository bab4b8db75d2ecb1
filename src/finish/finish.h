// The stages between allocation and emission, in their order.
#pragma once

#include "machine/machine.h"

namespace tessera {

// Applies the target's `rewrite` rules.
void rewrite_instructions(MachineFunction& function);

// Gives slots their places, adds the prologue and the epilogues, and turns every Slot operand into an address.
void lay_out_frame(MachineFunction& function);

// Orders the blocks, and leaves only the jumps and branches that the order needs.
void lay_out_blocks(MachineFunction& function);

}  // namespace tessera
