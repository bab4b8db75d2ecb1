// The parts of the target that come after lowering. Each is defined in the file of its name.
#pragma once

#include "machine/target.h"

namespace tessera::aarch64 {

const MachineHooks& machine_hooks();
const FrameHooks& frame_hooks();
const EmitHooks& emit_hooks();
void harden(MachineFunction& function);
void merge_accesses(MachineFunction& function);

}  // namespace tessera::aarch64
