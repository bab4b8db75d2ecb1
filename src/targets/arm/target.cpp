#include "targets/arm/target.h"

#include "families/small_cores.h"
#include "machine/permutes.h"
#include "targets/arm/hooks.h"
#include "targets/arm/lowering_hooks.h"

namespace tessera::arm {
namespace {

void schedule(MachineFunction& function) {
  if ((function.info.features & feature::in_order) != 0) schedule_for_small_core(function);
}

constexpr TargetPass kPasses[] = {
    {"schedule", Progress::Ssa, schedule},           {"transfers", Progress::Framed, merge_accesses},
    {"multiples", Progress::Final, merge_multiples}, {"gateways", Progress::Final, guard_gateways},
    {"constants", Progress::Final, make_constants},  {"predicate", Progress::Final, predicate_code},
    {"islands", Progress::Final, place_code},        {"stack-steps", Progress::Final, add_stack_steps},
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
    described.widest_spill_align = 8;
    return described;
  }();
  return whole;
}

std::span<const TargetEntry> entries() {
  static constexpr std::string_view kArm[] = {"arm", "armv*"}, kThumb[] = {"thumb", "thumbv*"};
  static constexpr TargetEntry kEntries[] = {{"arm", kArm, target}, {"thumb", kThumb, target}};
  return kEntries;
}

}  // namespace tessera::arm
