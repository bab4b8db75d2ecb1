// The lowering of x86-64's two ABIs. Each has the other's convention too.
#pragma once

#include "targets/x86/lowering_hooks.h"

namespace tessera::x86 {

inline constexpr Reg kBasePointers[] = {reg::rbx, reg::r15, reg::r14, reg::r13, reg::r12};

// conventions.cpp
const Convention* system_v_convention(Features features, bool variadic);
const Convention* windows_convention(CallingConv which, Features features, bool variadic);
LoweringHooks::Facts long_mode_facts();
const SetupHooks& system_v_setup();
const LoweringHooks& system_v_lowering();

// x87.cpp: for floats that find no other register, where an x86_fp80 comes back in memory.
extern const ResultStack kX87FloatResults;

// addresses.cpp
const AddressHooks& system_v_addresses();

// variadic.cpp
extern const VariadicList kSystemVList;

// windows.cpp
const SetupHooks& windows_setup();
const LoweringHooks& windows_lowering();

}  // namespace tessera::x86
