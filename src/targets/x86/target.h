#pragma once

#include "machine/target.h"
#include "machine/target_entry.h"

namespace tessera::TESSERA_MODE {

// Each mode defines these two. The first is for Linux.
const Target& target();
std::span<const TargetEntry> entries();

Target make_target(const LoweringHooks& lowering, const MachineHooks& machine, const EmitHooks& emit);

}  // namespace tessera::TESSERA_MODE
