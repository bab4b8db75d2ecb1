#pragma once

#include <functional>

#include "machine/machine.h"

namespace tessera {

// Turns into copies those of the zero extensions, each of a block's parameter, that would change nothing.
// `significant_bits` tells of any other value how much of its register is not known to be zero.
void drop_extensions_of_parameters(MachineFunction& function, std::span<Inst* const> extensions,
                                   const std::function<unsigned(VReg)>& significant_bits);

}  // namespace tessera
