#pragma once

#include "machine/machine.h"

namespace tessera {

// Puts a physical register in every operand, and turns block parameters into moves. Under CodeOptions::verify it
// also proves, symbolically, that every use still reads the value that it read before.
void allocate_registers(MachineFunction& function);

}  // namespace tessera
