// What a function's attributes, the module's flags and the options ask of its code. Many functions share one.
#pragma once

#include "machine/options.h"
#include "machine/registers.h"

namespace tessera {

enum class ReturnSigning : u8 { None, NonLeaf, All };

struct Policy {
  Features features = 0;
  FramePointer frame_pointer = FramePointer::None;
  bool tail_calls = true;
  bool library_through_got = false;  // calls to library routines avoid the PLT
  bool force_realignment = false;    // callers may not have aligned the stack
  bool probe_stack = false;
  bool marks_targets = false;  // of indirect jumps and calls
  ReturnSigning signing = ReturnSigning::None;
  bool has_shadow_stack = false;
  u32 probe_interval = 4096;
  std::string probe_function;  // empty when probes are inline
  std::string refusal;         // if not empty, the request that cannot be met
};

}  // namespace tessera
