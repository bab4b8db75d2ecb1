// What a target supplies so that a function gets its frame.
#pragma once

#include "machine/target.h"

namespace tessera {

struct Frame {
  // Given to the target. A Local or Spill slot's offset counts up from the start of the locals.
  UnitMask saved = 0;  // the callee-saved units that the function changes
  u64 locals_size = 0;
  u32 locals_align = 1;
  u32 outgoing_align = 1;

  // Decided by the target. These count down from the stack pointer's value before the call, or, in a realigned
  // frame, from some aligned address below the saved registers.
  u64 pushed = 0;        // the bytes at the top that pushes fill
  u64 size = 0;          // down to the stack pointer
  u64 locals_depth = 0;  // down to the start of the locals
};

// See CallSite.
inline i64 stack_shift(const FunctionInfo& info, const Inst& exit) {
  return exit.site != 0 ? info.sites[exit.site - 1].stack_shift : 0;
}

class FrameHooks {
 public:
  // Whether the locals are addressed from above, so that the busiest belong at the top.
  virtual bool addresses_downwards(const FunctionInfo& info) const = 0;
  virtual void plan(const FunctionInfo& info, Frame& frame) const = 0;

  // Where a slot is, between the prologue and an epilogue.
  virtual FrameAddress locate(const FunctionInfo& info, const Frame& frame, const FrameSlot& slot) const = 0;
  // `operand`, a Slot, becomes this address plus what the instruction adds to it.
  virtual void resolve(const FrameAddress& address, Operand* operand) const = 0;

  // Whether an instruction that had a Slot operand now has an offset that it cannot hold. `reach` then appends
  // instructions that do the same and leave the flags alone, through one of CpuTraits::reserved
  // or one that it borrows. It is called once for an instruction, which is the first of the `rest` of its block, with
  // the first such address.
  virtual bool is_out_of_reach(const FunctionInfo& /*info*/, const Inst& /*inst*/, const Operand* /*address*/) const {
    return false;
  }
  virtual void reach(const MachineFunction& /*function*/, std::span<const Inst> /*rest*/, Operand* /*address*/,
                     Vec<Inst>& /*out*/) const {}

  // These append their instructions and unwind steps to `out`.
  virtual void prologue(const MachineFunction& function, const Frame& frame, Vec<Inst>& out) const = 0;
  virtual void epilogue(const MachineFunction& function, const Frame& frame, const Inst& exit,
                        Vec<Inst>& out) const = 0;
  // What leaves the function in the place of `exit`, with or without an epilogue before it.
  virtual Inst way_out(const MachineFunction& /*function*/, const Inst& exit) const { return exit; }
  // Under FrameNeeds::calls_move_pointers: puts the stack and frame pointers back after a call.
  virtual void after_call(const MachineFunction& function, const Frame& frame, const CallSite& site,
                          Vec<Inst>& out) const = 0;
  // The unwind step that says where the caller's frame is on entry.
  virtual Inst entry_step(const MachineFunction& function) const = 0;
  // In a realigned and dynamic frame: whatever must follow `inst` to keep the stack and base pointers right.
  virtual void repair(const MachineFunction& function, const Frame& frame, const Inst& inst, Vec<Inst>& out) const = 0;

 protected:
  ~FrameHooks() = default;
};

}  // namespace tessera
