#pragma once

#include "machine/target.h"

namespace tessera {

// Lets the function's early exits run with no frame, if that pays. Marks the blocks that start without one, and
// returns the new blocks at whose starts the prologue belongs; none if it belongs at the entry.
Vec<BlockId> shrink_wrap(MachineFunction& function);

}  // namespace tessera
