// What the shared code of x86 needs to know of 64-bit mode.
#pragma once

#include <elf.h>

#include "object/fragments.h"
#include "targets/x86/description.h"

namespace tessera::x86 {

inline constexpr bool kLongMode = true;
inline constexpr Type kPointer = kI64;
inline constexpr i64 kWord = 8;
inline constexpr std::string_view kModeName = "x86-64";
inline constexpr Reg kProbeLimit = reg::r11;      // see PROBE_LOOP
inline constexpr u8 kCallVariant = variant::plt;  // of a routine that code calls with no help from lowering

// The forms that work on whole registers.
namespace word {
inline constexpr Opcode kMove = MOV_i64_rr, kLoad = MOV_i64_rm, kStore = MOV_i64_mr, kNumber = MOVU, kAdd = ADD_i64_ri,
                        kSubtract = SUB_i64_ri, kAnd = AND_i64_ri, kAddress = LEA_i64;
}

inline constexpr RelocType kShortDistance = R_X86_64_PC8, kLongDistance = R_X86_64_PC32;
// `may_relax` if a linker knows how to do without the instruction's access to the global offset table.
RelocType relocation(u8 how, bool may_relax = false, bool has_rex = false);

}  // namespace tessera::x86
