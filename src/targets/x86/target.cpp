#include "targets/x86/target.h"

#include "mode.h"
#include "targets/x86/frame.h"
#include "targets/x86/shuffle_forms.h"

namespace tessera::TESSERA_MODE {

Target make_target(const LoweringHooks& lowering, const MachineHooks& machine, const EmitHooks& emit) {
  Target described = described_target();
  described.machine = &machine;
  described.lowering = &lowering;
  described.frame = &frame_hooks();
  described.emit = &emit;
  described.shuffles = shuffle_forms().data();
  described.shuffle_count = shuffle_forms().size();
  return described;
}

}  // namespace tessera::TESSERA_MODE
