#include "check/flags.h"

#include "machine/target.h"
#include "machine/verify.h"

namespace tessera::check {
namespace {

constexpr std::string_view kFault = "flags are clobbered before they are read";

}  // namespace

FlagSources::FlagSources(const MachineFunction& function)
    : producers_(function.info.arena, function.info.debug->reasons.size()) {
  const Vec<Reason>& reasons = function.info.debug->reasons;
  for (const BlockId id : function.order) {
    u32 writer = 0;
    for (const Inst& inst : function.blocks[id].insts) {
      if (function.info.target[inst].is(InstInfo::kReadsFlags)) {
        require(reasons[writer].root == reasons[inst.origin].root, function, inst, kFault);
        producers_[inst.origin] = writer;
      }
      if (function.info.target[inst].is(InstInfo::kWritesFlags)) writer = inst.origin;
    }
  }
}

void FlagSources::check(const MachineFunction& function) const {
  const DebugTrail& trail = *function.info.debug;
  Vec<const Inst*> holders(function.info.arena, trail.reasons.size());  // the latest writer that stands for each reason
  for (const BlockId id : function.order) {
    const Inst* writer = nullptr;
    for (const Inst& inst : function.blocks[id].insts) {
      if (function.info.target[inst].is(InstInfo::kReadsFlags)) {
        trail.each_reason(inst.origin, [&](u32 reason) {
          if (const u32 producer = producers_[reason]; producer != 0)
            require(writer != nullptr && holders[producer] == writer, function, inst, kFault);
        });
      }
      if (!function.info.target[inst].is(InstInfo::kWritesFlags)) continue;
      writer = &inst;
      trail.each_reason(inst.origin, [&](u32 reason) { holders[reason] = writer; });
    }
  }
}

}  // namespace tessera::check
