// Moves the stack pointer down in a prologue, and touches each page on the way if the function asks for stack probes.
// No two touches are further apart than Policy::probe_interval, so none can step over a guard page.
#pragma once

#include "machine/function_info.h"

namespace tessera {

// A target's prologue derives from this, and supplies the instructions.
class StackDescent {
 protected:
  // What the ABI and the instructions allow.
  struct Limits {
    u64 least_probed;         // a shorter descent needs no touch
    u64 step;                 // at most the interval
    bool touches_top;         // nothing has touched the stack just above
    bool may_leave_the_rest;  // what remains after the whole steps, since a call will touch the bottom
  };

  explicit StackDescent(const FunctionInfo& info) : policy_(info.policy), stack_align_(info.frame().stack_align) {}
  ~StackDescent() = default;

  void descend(u64 bytes) { policy_.probe_stack ? descend_with_probes(bytes) : step_down(bytes); }
  // Before realignment: touches every page that it might skip. If that moves the stack pointer it says so, and the
  // caller must bring it back.
  bool probe_alignment_gap();

 private:
  virtual Limits limits() const = 0;
  virtual void step_down(u64 bytes) = 0;  // which may be none
  virtual void touch() = 0;
  // As many of those two as make `bytes`.
  virtual void descend_in_loop(u64 bytes, u64 step) = 0;
  // Through Policy::probe_function.
  virtual void descend_by_call(u64 bytes);

  void descend_with_probes(u64 bytes);

  const Policy& policy_;
  u32 stack_align_;
};

}  // namespace tessera
