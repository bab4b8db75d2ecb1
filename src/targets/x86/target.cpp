#include "targets/x86/target.h"

#include "finish/late/hardening.h"
#include "finish/late/target_marks.h"
#include "mode.h"
#include "support/error.h"
#include "targets/x86/frame.h"
#include "targets/x86/lowering_hooks.h"
#include "targets/x86/shuffle_forms.h"

namespace tessera::TESSERA_MODE {

void mark_targets(MachineFunction& function) {
  if (!kLongMode && function.info.policy.tracing.sleds.is_on) unsupported("XRay is not supported on this target");
  add_tracing(function, {NOP, CALL, kCallVariant, NOP5, SLED, NOP10});
  mark_indirect_targets(function, ENDBR, ENDBR, true);
}

Target make_target(const SetupHooks& setup, const LoweringHooks& lowering, const MachineHooks& machine,
                   const EmitHooks& emit, std::span<const TargetPass> passes) {
  Target described = described_target();
  described.machine = &machine;
  described.setup = &setup;
  described.lowering = &lowering;
  described.compose_intrinsic = compose_intrinsic;
  described.frame = &frame_hooks();
  described.emit = &emit;
  described.passes = passes;
  described.shuffles = shuffle_forms().data();
  described.shuffle_count = shuffle_forms().size();
  return described;
}

}  // namespace tessera::TESSERA_MODE
