#pragma once

#include "machine/machine.h"

namespace tessera::x86 {

// Windows finds epilogues by reading the code, and calls no handler for a frame whose return address seems to be in
// one, or in the next function. This pads such calls, and marks the jumps that do end an epilogue.
void set_epilogues_apart(MachineFunction& function);

}  // namespace tessera::x86
