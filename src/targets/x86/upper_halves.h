#pragma once

#include "machine/machine.h"

namespace tessera::TESSERA_MODE {

// SSE code runs slowly while the upper halves of ymm registers are in use. This puts `vzeroupper` before each call and
// return that they may reach.
void clear_upper_halves(MachineFunction& function);

}  // namespace tessera::TESSERA_MODE
