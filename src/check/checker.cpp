#include "check/checker.h"

#include "check/registers.h"

namespace tessera::check {

void Checker::check(Form form, const MachineFunction& function) {
  if (!flags_) {
    accesses_.learn(function);
    flags_.emplace(function);
  }
  flags_->check(function);
  // Layout copies and merges blocks, so an access then has no one time.
  if (form <= Form::Framed)
    accesses_.check(function, form == Form::Framed ? AccessOrder::Leeway::Frame : AccessOrder::Leeway::None);
  if (form == Form::Ssa) check_fixed_operands(function);
  if (form == Form::Allocated) check_saved_registers(function);
  if (form == Form::Framed) check_frame_pointers(function);
}

}  // namespace tessera::check
