// The facts of the ELF ABI that both lowering and frames need.
#pragma once

#include "targets/s390x/description.h"

namespace tessera::s390x {

// At the bottom of a caller's frame, under the arguments. Register N is saved at 8 * N, and the back chain is at 0.
inline constexpr i64 kSaveAreaBytes = 160;

// A register that is no pair is one unit, numbered as the register is.
constexpr UnitMask unit(Reg reg) { return UnitMask{1} << index_of(reg); }
constexpr UnitMask units(Reg first, Reg last) { return (unit(last) << 1) - unit(first); }

// Whether each frame starts with the address of its caller's.
inline bool has_back_chain(const FunctionInfo& info) {
  return (info.features & feature::backchain) != 0 || info.global.attrs->find("backchain");
}

}  // namespace tessera::s390x
