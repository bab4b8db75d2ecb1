#include "targets/aarch64/target.h"

#include "machine/permutes.h"
#include "targets/aarch64/hooks.h"
#include "targets/aarch64/lowering_hooks.h"

namespace tessera::aarch64 {

const Target& target() {
  static const Aapcs lowering;
  static const Permutes permutes(
      {op::repeat_lane, {op::zip1, op::zip2}, {op::uzp1, op::uzp2}, {op::trn1, op::trn2}, op::rev64, op::ext});
  static const Target whole = [] {
    Target described = described_target();
    described.machine = &machine_hooks();
    described.lowering = &lowering;
    described.frame = &frame_hooks();
    described.emit = &emit_hooks();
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
