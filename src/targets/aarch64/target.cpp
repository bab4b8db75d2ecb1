#include "targets/aarch64/target.h"

#include "targets/aarch64/hooks.h"
#include "targets/aarch64/lowering_hooks.h"

namespace tessera::aarch64 {

const Target& target() {
  static const Aapcs lowering;
  static const Target whole = [] {
    Target described = described_target();
    described.machine = &machine_hooks();
    described.lowering = &lowering;
    described.frame = &frame_hooks();
    described.emit = &emit_hooks();
    described.shuffles = shuffle_forms().data();
    described.shuffle_count = shuffle_forms().size();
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
