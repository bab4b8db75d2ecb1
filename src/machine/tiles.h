// Which nodes each rule covered. Selection is not asked: a node is covered if the instructions of its user do without
// its register or its slot.
#pragma once

#include "machine/machine.h"

namespace tessera {

struct Tile {
  NodeId root;
  BlockId block;
  std::span<const Inst> insts;  // with those of the constants and addresses that are made among them
  Nodes covered;                // but for the root
};

// In the order of the code, which must be as selection left it, with its reasons.
Vec<Tile> find_tiles(const MachineFunction& function);

}  // namespace tessera
