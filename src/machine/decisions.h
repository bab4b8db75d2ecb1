// What lowering decides for the stages after it. It fills these in as it goes, and hands them to FunctionInfo at its
// end.
#pragma once

#include "ir/graph.h"
#include "machine/registers.h"

namespace tessera {

// Read by the frame's layout and the target's prologue. Allocation reads `calls_returns_twice`.
struct FrameNeeds {
  bool needs_base_pointer() const { return stack_align != 0 && has_dynamic_stack; }

  u64 outgoing_bytes = 0;
  u32 popped_bytes = 0;  // of its own stack arguments, as it returns
  u32 home_bytes = 0;    // just below the stack arguments, for some that came in registers, or a tail call's
  u32 stack_align = 0;   // if not zero, the prologue realigns the stack pointer to this
  SlotId stack_guard;
  bool is_observed = false;  // by its address, by inline assembly or by a signature: it stands from entry to exit
  bool saves_all_registers = false;
  bool has_calls = false;
  bool calls_move_pointers = false;  // some callee leaves the stack or the frame pointer changed
  bool has_stack_maps = false;
  bool has_dynamic_stack = false;
  bool has_frame_pointer = false;
  bool calls_returns_twice = false;  // no two values may then share a slot
};

// Read by allocation, the frame and the checkers. Selection adds the base pointer, once it knows which registers the
// code names.
struct RegisterRoles {
  UnitMask reserved = 0;             // never allocated; with the frame and base pointers, where there are any
  UnitMask callee_saved = 0;         // by this function's convention
  Reg base_pointer = Reg::None;      // points at the slots of a frame that is both realigned and dynamic
  bool passes_vector_pairs = false;  // as its own or a callee's argument or result
};

// A call to a function with "dontcall-error" or "dontcall-warn".
struct ForbiddenCall {
  SymbolId callee;
  u32 position = 0;  // see CallNotes
  u64 source = 0;
};

// Read by the layout of blocks and by emission. None of it bears on which instructions are chosen.
struct EmitNotes {
  const GlobalMarks* marks = &kNoMarks;
  std::span<const ForbiddenCall> forbidden_calls = {};
  u32 loop_align = 0;               // if not zero, that of every loop
  bool runs_code_on_stack = false;  // a trampoline's
};

}  // namespace tessera
