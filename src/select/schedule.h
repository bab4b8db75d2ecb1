#pragma once

#include "machine/machine.h"

namespace tessera {

// For a core that issues two instructions at a time, in order: reorders each block so that less waits for a result.
// `cycles` gives the time from an instruction's start until another can use what it defines.
void schedule_in_order(MachineFunction& function, unsigned (*cycles)(const MachineFunction&, const Inst&));

}  // namespace tessera
