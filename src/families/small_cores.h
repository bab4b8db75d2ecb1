#pragma once

#include "machine/machine.h"

namespace tessera {

// Schedules for ARM's in-order cores, by the timings of Cortex-A53. Both instruction sets name their instructions
// alike.
void schedule_for_small_core(MachineFunction& function);

}  // namespace tessera
