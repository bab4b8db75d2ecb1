#include "targets/s390x/target.h"

#include "finish/late/hardening.h"
#include "machine/permutes.h"
#include "targets/s390x/description.h"
#include "targets/s390x/lowering_hooks.h"

namespace tessera::s390x {
namespace {

void trace(MachineFunction& function) {
  const Opcode call = function.info.policy.tracing.first_routine == "mcount" ? CALL_MCOUNT : CALL_FIRST;
  add_tracing(function, {.call = call, .variant = variant::plt, .room_for_call = ROOM_FOR_CALL});
}

constexpr TargetPass kPasses[] = {{"trace", Progress::Final, trace}};

}  // namespace

const Target& target() {
  static const Elf lowering;
  static const Permutes permutes(
      {op::repeat_lane, {op::zip1, op::zip2}, {Op::Undef, op::uzp2}, {Op::Undef, Op::Undef}, Op::Undef, op::ext});
  static const Target whole = [] {
    Target described = described_target();
    described.machine = &machine_hooks();
    described.setup = &setup_hooks();
    described.lowering = &lowering;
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
  static constexpr std::string_view kNames[] = {"s390x", "systemz"};
  static constexpr TargetEntry kEntries[] = {{"systemz", kNames, target}};
  return kEntries;
}

}  // namespace tessera::s390x
