#pragma once

#include "machine/target.h"

namespace tessera::x86 {

const MachineHooks& machine_hooks();

}  // namespace tessera::x86
