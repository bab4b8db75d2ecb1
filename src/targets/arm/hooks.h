// The parts of the target that come after lowering. Each is defined in the file of its name, or as noted.
#pragma once

#include <string>

#include "machine/target.h"
#include "object/object_file.h"

namespace tessera::arm {

const MachineHooks& machine_hooks();
const FrameHooks& frame_hooks();
const EmitHooks& emit_hooks();
const Architecture& architecture();

// machine_hooks.cpp: pairs loads and stores, and lets them step their base.
void merge_accesses(MachineFunction& function);
// multiples.cpp: makes `ldm` and `stm`.
void merge_multiples(MachineFunction& function);
// gateways.cpp: the returns of interrupt handlers, and the ways out of the secure state.
void guard_gateways(MachineFunction& function);
// constants.cpp: chooses how each constant and address is made, and mends what Thumb-1 cannot encode.
void make_constants(MachineFunction& function);
// predicate.cpp: turns short blocks into conditional instructions, and says which others may change the flags.
void predicate_code(MachineFunction& function);
// place.cpp: adds islands of constants, and chooses the branches that distance decides.
void place_code(MachineFunction& function);
// stack_steps.cpp: for a debugger, adds an unwind step after each change to the stack pointer.
void add_stack_steps(MachineFunction& function);
// scratch.cpp: the registers that an instruction writes, or else those that it reads.
UnitMask units_of(const Inst& inst, bool written);
// One of `among` that the code overwrites before it reads it, if one shows itself soon.
Reg free_register(const FunctionInfo& info, std::span<const Inst> rest, UnitMask among);
// At most how many instructions of the processor one of the description stands for.
unsigned length_of(const Inst& inst, bool thumb);

// attributes.cpp: the build attributes, as directives and as a section.
std::string attribute_directives(const Module& module, const CodeOptions& options, Features features);
void add_attributes(const Module& module, const CodeOptions& options, Features features, object::ObjectFile& file);

}  // namespace tessera::arm
