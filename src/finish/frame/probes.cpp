#include "finish/frame/probes.h"

#include "support/error.h"

namespace tessera {
namespace {

constexpr u64 kMostUnrolledSteps = 4;

}  // namespace

void StackDescent::descend_with_probes(u64 bytes) {
  const Limits allowed = limits();
  if (bytes < allowed.least_probed) return step_down(bytes);
  if (!policy_.probe_function.empty()) return descend_by_call(bytes);
  if (allowed.touches_top) touch();
  const u64 steps = bytes / allowed.step, rest = bytes % allowed.step;
  if (steps > kMostUnrolledSteps) {
    descend_in_loop(bytes - rest, allowed.step);
  } else {
    for (u64 i = 0; i < steps; ++i) {
      step_down(allowed.step);
      touch();
    }
  }
  step_down(rest);
  if (rest != 0 && !allowed.may_leave_the_rest) touch();
}

bool StackDescent::probe_alignment_gap() {
  if (!policy_.probe_stack || stack_align_ <= policy_.probe_interval) return false;
  descend(u64{stack_align_} + policy_.probe_interval);
  return true;
}

void StackDescent::descend_by_call(u64 /*bytes*/) {
  unsupported("stack probes through '{}' are not supported", policy_.probe_function);
}

}  // namespace tessera
