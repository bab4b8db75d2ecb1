// When a call may take over its caller's frame, and how it does.
#include <algorithm>

#include "lower/abi/addresses.h"
#include "lower/abi/call_lowering.h"

namespace tessera {

// An epilogue restores a callee-saved register, so only what came in one can be passed on in it.
bool CallLowering::keeps_saved_registers() const {
  return std::ranges::all_of(placer_.parcels, [&](const Parcel& parcel) {
    if (parcel.reg == Reg::None || (lowering_.target[parcel.reg].units & state_.registers.callee_saved) == 0)
      return true;
    const Node& node = lowering_[parcel.value];
    return node.op == Op::Argument && node.imm == index_of(parcel.reg);
  });
}

bool CallLowering::fits_callers_frame() const {
  return state_.convention->makes_tail_calls && placer_.stack_bytes <= state_.incoming_bytes &&
         std::ranges::none_of(placer_.parcels, &Parcel::is_reference) &&
         placer_.popped_bytes() == state_.frame.popped_bytes &&
         (!is_indirect_ || convention_.jump_registers == 0 || (convention_.jump_registers & ~placer_.taken) != 0) &&
         (clobbers() & ~convention_.half_kept & state_.registers.callee_saved) == 0 && keeps_saved_registers();
}

// Whether the callee leaves everything as the caller's caller expects it.
bool CallLowering::returns_for_caller() const {
  const FunctionInfo& info = lowering_.info;
  if (result_.in_memory || (state_.result_address && state_.result_address != result_address_)) return false;
  const Type own = info.module.composite(info.global.type).members[0];
  if (!convention_.has_results_of(*state_.convention) && !convention_.all_return_alike(own, result_.parcels.size()))
    return false;
  if (own != result_type_) return result_.stacked == 0 && !state_.has_stacked_result;
  const ParamAttrs& promised = info.global.result_attrs;
  return (!promised.zero_ext || call_.result.zero_ext) && (!promised.sign_ext || call_.result.sign_ext);
}

bool CallLowering::may_be_tail_call() const {
  const FunctionInfo& info = lowering_.info;
  return info.optimise && info.policy.tail_calls && !state_.frame.calls_returns_twice && !call_.returns_twice &&
         byvals_.empty() && placer_.stack_align <= info.policy.stack_align &&
         (placer_.stack_bytes == 0 || !info.policy.force_realignment) && fits_callers_frame() && returns_for_caller();
}

// Whether a tail call passes on a parameter in the place where it came.
bool CallLowering::is_in_place(const Parcel& parcel, size_t index) const {
  if (index >= state_.parameters.size()) return false;
  const Parcel& parameter = state_.parameters[index];
  return parameter.reg == Reg::None && parameter.is_byval == parcel.is_byval && parameter.offset == parcel.offset &&
         parameter.value == parcel.value;
}

// The new arguments take the place of the old, so those that are still in memory move out of the way first.
void CallLowering::tail_call(NodeId callee) {
  for (Byval& byval : byvals_) {
    if (byval.from == incoming_address(lowering_, static_cast<i32>(byval.offset))) byval.size = 0;
    if (byval.size == 0) continue;
    const NodeId temporary = lowering_.temporary(byval.size, convention_.slot_bytes);
    copy(byval, temporary, Access::aligned(convention_.slot_bytes));
    byval.from = temporary;
    byval.access = Access::aligned(convention_.slot_bytes);
  }
  for (const Byval& byval : byvals_)
    if (byval.size != 0)
      copy(byval, incoming_address(lowering_, static_cast<i32>(byval.offset)), stack_access(lowering_, byval.offset));
  for (u32 i = 0; i < placer_.parcels.size(); ++i) {
    const Parcel& parcel = placer_.parcels[i];
    if (parcel.reg != Reg::None || is_in_place(parcel, i)) continue;
    state_.overwrites_parameters = true;
    if (!parcel.is_byval) store(parcel, incoming_address);
  }
  trace(lowering_, lowering_.info.policy.tracing.exit_routine);
  check_stack_guard(lowering_);
  if (!lowering_.info.policy.cpu.has_far_jump && !is_indirect_)
    callee = lower_address(lowering_, lowering_[callee].symbol());
  append_site(lowering_, Op::TailCall, callee, placer_.parcels,
              {.type_id = call_.type_id, .stays_apart = call_.type_id.has_value()});
}

}  // namespace tessera
