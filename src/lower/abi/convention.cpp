// The conventions and signatures that a target refuses.
#include "ir/requests.h"
#include "lower/abi/calling_state.h"
#include "lower/abi/calls.h"
#include "support/error.h"

namespace tessera {

void refuse_convention(CallingConv which) {
  if (which == CallingConv::NonSecure)
    unsupported("cmse_nonsecure_call and cmse_nonsecure_entry are not supported for this CPU, or if they are variadic");
  const auto number = static_cast<unsigned>(which);
  const Request* named = numbered_request(Request::Kind::Convention, number);
  if (named == nullptr) unsupported("the calling convention cc {} is not supported", number);
  unsupported("{}{}", named->refusal(), named->is_refused() ? "" : " on this target");
}

void protect_frame_pointer(Lowering& lowering) {
  CallingState& state = lowering.calling;
  FrameNeeds& frame = state.frame;
  const UnitMask units = lowering.target[lowering.info.policy.frame_register].units;
  if ((state.passed & state.registers.reserved & units) != 0)
    unsupported("a frame pointer is not supported where a calling convention passes a value in its register");
  if (!frame.has_frame_pointer || (state.lost & units) == 0) return;
  // It is worked out again from the stack pointer.
  if (frame.has_dynamic_stack || frame.stack_align != 0 || (state.lost_in_unwinding & units) != 0)
    unsupported("a call that loses the frame pointer is not supported if it may unwind, or the frame's size varies");
  frame.calls_move_pointers = true;
}

void check_foreign_signature(const Lowering& lowering, Type type) {
  if (type.is_composite()) {
    for (const Type member : lowering.module.composite(type).members) check_foreign_signature(lowering, member);
  } else if ((type.is_vector() || type.is_float()) &&
             lowering.target.lowering->passes_differently(lowering.lowered_type(type), lowering.info.features)) {
    unsupported("passing {} in this CPU's registers is not supported", to_string(type));
  }
}

}  // namespace tessera
