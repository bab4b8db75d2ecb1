#pragma once

#include "machine/machine.h"

namespace tessera::TESSERA_MODE {

// Leaves a result on the x87's stack if its only reader can find it there.
void keep_on_x87_stack(MachineFunction& function);

}  // namespace tessera::TESSERA_MODE
