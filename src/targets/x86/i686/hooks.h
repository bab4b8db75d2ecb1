// The parts of the 32-bit target. Each is defined in the file that is named.
#pragma once

#include "targets/x86/lowering_hooks.h"

namespace tessera::i686 {

// conventions.cpp
const SetupHooks& setup_hooks();
const LoweringHooks& lowering_hooks();
// addresses.cpp
const AddressHooks& address_hooks();
// floats.cpp
const FloatHooks& float_hooks();

// stack_steps.cpp: adds what goes with the instructions that move the stack pointer for a moment.
// `insts` end with a call in this block. If it now pushes arguments: the place where the stack pointer is raised for
// that.
std::optional<u32> push_arguments(const MachineFunction& function, const MachineBlock& block, Vec<Inst>& insts);
void add_stack_steps(MachineFunction& function);

}  // namespace tessera::i686
