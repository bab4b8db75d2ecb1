#include "check/checker.h"

#include "check/registers.h"

namespace tessera::check {

void Checker::check(Progress progress, const MachineFunction& function) {
  if (!flags_) {
    accesses_.learn(function);
    flags_.emplace(function);
  }
  flags_->check(function);
  // Layout copies and merges blocks, so an access then has no one time.
  if (progress <= Progress::Framed)
    accesses_.check(function, progress == Progress::Framed ? AccessOrder::Leeway::Frame : AccessOrder::Leeway::None);
  if (progress == Progress::Ssa) check_fixed_operands(function);
  if (progress == Progress::Allocated) check_saved_registers(function);
  if (progress == Progress::Framed) check_frame_pointers(function);
}

}  // namespace tessera::check
