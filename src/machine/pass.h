// What a pass is. driver/passes.cpp lists the shared ones, and splices in those of the target.
#pragma once

#include <string_view>

#include "support/bits.h"

namespace tessera {

struct MachineFunction;

// What a function is like after a pass. It takes these forms in order, and the form alone decides how a pass's result
// is printed, checked and explained.
enum class Form : u8 {
  Source,     // the graph as it was read
  Lowered,    // a second graph, with only legal types and operations
  Placed,     // each of its nodes has a block, and a turn there
  Ssa,        // machine code with virtual registers
  Allocated,  // physical registers, and slots
  Framed,     // a prologue and epilogues, and addresses in the place of slots
  Ordered,    // the blocks are in their final order
  Final,      // it need suit only the target's encoder and printer: a block may go on after a terminator
};

// It runs after the shared passes that give `form`, and leaves the function in that form.
struct TargetPass {
  std::string_view name;
  Form form;
  void (*run)(MachineFunction& function);
};

}  // namespace tessera
