#pragma once

#include <string_view>

#include "machine/machine.h"
#include "machine/pass.h"

namespace tessera {

// Checks machine code at any stage against the description: features, operands, terminators, flags and edges.
void verify_machine(const MachineFunction& function, Progress progress);

// Fails with an internal error that shows the instruction.
void require(bool holds, const MachineFunction& function, const Inst& inst, std::string_view fault);

}  // namespace tessera
