#pragma once

#include "machine/target.h"
#include "machine/target_entry.h"
#include "targets/x86/hardening.h"
#include "targets/x86/upper_halves.h"
#include "targets/x86/x87_stack.h"

namespace tessera::TESSERA_MODE {

// Each mode defines these two. The first is for Linux.
const Target& target();
std::span<const TargetEntry> entries();

Target make_target(const SetupHooks& setup, const LoweringHooks& lowering, const MachineHooks& machine,
                   const EmitHooks& emit, std::span<const TargetPass> passes);

// The passes of every mode and system.
void mark_targets(MachineFunction& function);
inline constexpr TargetPass kX87Stack{"x87-stack", Progress::Ssa, keep_on_x87_stack};
inline constexpr TargetPass kUpperHalves{"vzeroupper", Progress::Ordered, clear_upper_halves};
inline constexpr TargetPass kMarks{"marks", Progress::Ordered, mark_targets};
inline constexpr TargetPass kHardening{"harden", Progress::Final, harden};

}  // namespace tessera::TESSERA_MODE
