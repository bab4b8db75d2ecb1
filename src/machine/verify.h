#pragma once

#include "machine/machine.h"

namespace tessera {

// Checks machine code at any stage against the description: features, operands, terminators, flags and edges.
void verify_machine(const MachineFunction& function);

}  // namespace tessera
