// What the shared code of x86 needs to know of 32-bit mode.
#pragma once

#include <elf.h>

#include "object/fragments.h"
#include "targets/i686/description.h"

namespace tessera::i686 {

inline constexpr bool kLongMode = false;
inline constexpr Type kPointer = kI32;
inline constexpr i64 kWord = 4;
inline constexpr std::string_view kModeName = "x86";
inline constexpr Reg kProbeLimit = reg::rax;       // see PROBE_LOOP
inline constexpr u8 kCallVariant = variant::none;  // of a routine that code calls with no help from lowering

// The forms that work on whole registers.
namespace word {
inline constexpr Opcode kMove = MOV_i32_rr, kLoad = MOV_i32_rm, kStore = MOV_i32_mr, kNumber = MOVI_i32_r,
                        kAdd = ADD_i32_ri, kSubtract = SUB_i32_ri, kAnd = AND_i32_ri, kAddress = LEA_i32;
}

inline constexpr RelocType kShortDistance = R_386_PC8, kLongDistance = R_386_PC32;
// `may_relax` if a linker knows how to do without the instruction's access to the global offset table.
RelocType relocation(u8 how, bool may_relax = false, bool has_rex = false);

}  // namespace tessera::i686
