#pragma once

#include "machine/machine.h"

namespace tessera {

// If the function asks for it, puts `for_calls` at its entry, and `for_jumps` wherever else an indirect jump or the
// unwinder may arrive. The blocks must have their final edges.
void mark_indirect_targets(MachineFunction& function, Opcode for_calls, Opcode for_jumps,
                           bool has_untracked_calls = false);

}  // namespace tessera
