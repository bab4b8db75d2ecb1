#include "targets/x86/target.h"

#include "targets/x86/description.h"
#include "targets/x86/emit.h"
#include "targets/x86/frame.h"
#include "targets/x86/lowering_hooks.h"
#include "targets/x86/machine_hooks.h"
#include "targets/x86/shuffle_forms.h"

namespace tessera::x86 {

const Target& target() {
  static const SystemV lowering;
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
  static constexpr std::string_view kNames[] = {"x86_64", "amd64"};
  static constexpr TargetEntry kEntries[] = {{"x86-64", kNames, target}};
  return kEntries;
}

}  // namespace tessera::x86
