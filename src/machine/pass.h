// What a pass is. driver/passes.cpp lists the shared ones, and splices in those of the target.
#pragma once

#include <string_view>

#include "support/bits.h"

namespace tessera {

struct MachineFunction;

// How far a function has come after a pass. That alone decides how the result is printed, checked and explained.
enum class Progress : u8 {
  Source,     // the graph as it was read
  Lowered,    // a second graph, with only legal types and operations
  Placed,     // each of its nodes has a block, and a turn there
  Ssa,        // machine code with virtual registers
  Allocated,  // physical registers, and slots
  Framed,     // a prologue and epilogues, and addresses in the place of slots
  Ordered,    // the blocks are in their final order
  Final,      // it need suit only the target's encoder and printer: a block may go on after a terminator
};

// It runs after the shared passes that have the same `progress`.
struct TargetPass {
  std::string_view name;
  Progress progress;
  void (*run)(MachineFunction& function);
};

}  // namespace tessera
