// The steps of lay_out_blocks. Until the last, every block that can go on to another ends in an explicit jump.
#pragma once

#include "machine/target.h"

namespace tessera {

// The instructions with which a block chooses its successor, where layout may change them.
struct BlockEnd {
  BlockEnd(const MachineFunction& function, BlockId id);

  MachineEdge* jump = nullptr;    // the edge of the final kJump, if there is one
  MachineEdge* branch = nullptr;  // that of the conditional branch just before it, if there is one
};

// Leads edges past the blocks that only jump, and drops those blocks and needless branches.
void thread_jumps(MachineFunction& function);

// Whether it has changed anything. Blocks that only jump may then be left.
bool merge_tails(MachineFunction& function);

// Orders the blocks so that few jumps run and few branches are taken.
void order_blocks(MachineFunction& function);

// Replaces a jump to a small block by a copy of that block, and drops those that nothing leads to any more.
void duplicate_tails(MachineFunction& function);

// Whether it ends in an interpreter's dispatch. Only that is copied for size too, since it can halve the run time.
bool is_computed_goto(const MachineFunction& function, const MachineBlock& block);

}  // namespace tessera
