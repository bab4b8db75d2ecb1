#pragma once

#include "machine/machine.h"

namespace tessera {

// What each phase of allocation may spend on a function, in units of a few instructions. Only a function that keeps
// hundreds of values alive over most of its length reaches this, and some of those values then stay in memory.
struct WorkLimit {
  i64 base = i64{1} << 20;
  i64 per_step = 32;
};

// Puts a physical register in every operand, and turns block parameters into moves. Under CodeOptions::verify it
// also proves, symbolically, that every use still reads the value that it read before.
void allocate_registers(MachineFunction& function, WorkLimit limit);
inline void allocate_registers(MachineFunction& function) { allocate_registers(function, {}); }

}  // namespace tessera
