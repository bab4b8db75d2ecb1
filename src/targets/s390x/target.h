#pragma once

#include "machine/target.h"
#include "machine/target_entry.h"

namespace tessera::s390x {

const Target& target();
std::span<const TargetEntry> entries();

const MachineHooks& machine_hooks();
const FrameHooks& frame_hooks();
const EmitHooks& emit_hooks();

}  // namespace tessera::s390x
