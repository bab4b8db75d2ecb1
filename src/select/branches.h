#pragma once

#include "machine/machine.h"

namespace tessera {

// Where a block only repeats the comparison that led to it, and branches on that, its branch joins the block before.
void share_comparisons(MachineFunction& function);

}  // namespace tessera
