#include "targets/aarch64/target.h"

#include "families/small_cores.h"
#include "finish/late/hardening.h"
#include "finish/late/target_marks.h"
#include "machine/permutes.h"
#include "targets/aarch64/hooks.h"
#include "targets/aarch64/lowering_hooks.h"

namespace tessera::aarch64 {
namespace {

// A marked callee may be reached by a jump only through x16 or x17.
void mark_targets(MachineFunction& function) {
  add_tracing(function, {.nop = NOP, .sled = SLED});
  if (!function.info.policy.marks_targets) return;
  mark_indirect_targets(function, BTI_CALLS, BTI_JUMPS);
  for (const BlockId id : function.order)
    for (Inst& inst : function.blocks[id].insts)
      if (inst.opcode == TAILR || inst.opcode == TAIL_GUARDED) inst.opcode = TAIL_TO_MARK;
}

void schedule(MachineFunction& function) {
  if ((function.info.features & feature::in_order) != 0) schedule_for_small_core(function);
}

constexpr TargetPass kPasses[] = {
    {"schedule", Progress::Ssa, schedule},
    {"transfers", Progress::Framed, merge_accesses},
    {"marks", Progress::Ordered, mark_targets},
    {"harden", Progress::Final, harden},
};

}  // namespace

const Target& target() {
  static const Aapcs lowering;
  static const Permutes permutes(
      {op::repeat_lane, {op::zip1, op::zip2}, {op::uzp1, op::uzp2}, {op::trn1, op::trn2}, op::rev64, op::ext});
  static const Target whole = [] {
    Target described = described_target();
    described.machine = &machine_hooks();
    described.setup = &setup_hooks();
    described.lowering = &lowering;
    described.compose_intrinsic = compose_intrinsic;
    described.frame = &frame_hooks();
    described.emit = &emit_hooks();
    described.passes = kPasses;
    described.shuffles = permutes.forms().data();
    described.shuffle_count = permutes.forms().size();
    return described;
  }();
  return whole;
}

std::span<const TargetEntry> entries() {
  static constexpr std::string_view kNames[] = {"aarch64", "arm64"};
  static constexpr TargetEntry kEntries[] = {{"aarch64", kNames, target}};
  return kEntries;
}

}  // namespace tessera::aarch64
