#pragma once

#include <elf.h>

#include "support/bits.h"

namespace tessera {

// The target that this process runs on, if it is one.
#if defined(__x86_64__)
inline constexpr u16 kHostMachine = EM_X86_64;
#elif defined(__i386__)
inline constexpr u16 kHostMachine = EM_386;
#elif defined(__AARCH64EL__)
inline constexpr u16 kHostMachine = EM_AARCH64;
#elif defined(__ARM_PCS_VFP)
inline constexpr u16 kHostMachine = EM_ARM;
#elif defined(__s390x__)
inline constexpr u16 kHostMachine = EM_S390;
#elif defined(__riscv_float_abi_double) && __riscv_xlen == 64
inline constexpr u16 kHostMachine = EM_RISCV;
#else
inline constexpr u16 kHostMachine = EM_NONE;
#endif

}  // namespace tessera
