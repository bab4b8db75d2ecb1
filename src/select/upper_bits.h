#pragma once

#include "machine/machine.h"

namespace tessera {

// Turns into copies the extensions, by zeros or by signs, that would leave their operand's register as it is.
void drop_needless_extensions(MachineFunction& function);

}  // namespace tessera
