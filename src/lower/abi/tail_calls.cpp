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

bool CallLowering::is_guaranteed() const {
  return convention_.guarantees_tail_calls && call_.convention == lowering_.info.global.convention;
}

// Whether the callee's stack arguments can take the place of the caller's, and will be popped as those should be.
bool CallLowering::replaces_arguments() const {
  if (convention_.popped == Popped::PaddedArguments || state_.convention->popped == Popped::PaddedArguments) {
    // The callers of any other function expect its frame to stay where they put it.
    return convention_.popped == state_.convention->popped ||
           (convention_.popped == Popped::Nothing && placer_.stack_bytes == 0 && state_.incoming_bytes == 0);
  }
  return placer_.stack_bytes <= state_.incoming_bytes && placer_.popped_bytes() == state_.frame.popped_bytes;
}

bool CallLowering::fits_callers_frame() const {
  return state_.convention->makes_tail_calls && replaces_arguments() && error_cell_ == state_.error_cell &&
         std::ranges::none_of(placer_.parcels, &Parcel::is_reference) &&
         (!is_indirect_ || convention_.jump_registers == 0 || (convention_.jump_registers & ~placer_.taken) != 0) &&
         (clobbers() & ~convention_.half_kept & state_.registers.callee_saved) == 0 && keeps_saved_registers();
}

// Whether the callee leaves everything as the caller's caller expects it.
bool CallLowering::returns_for_caller() const {
  const FunctionInfo& info = lowering_.info;
  const bool owes_address = state_.result_in_memory || !is_guaranteed() || convention_.returned_address != Reg::None;
  if (result_.in_memory || (state_.result_address && state_.result_address != result_address_ && owes_address))
    return false;
  const Type own = info.module.composite(info.global.type).members[0];
  if (state_.result_address && owes_address && convention_.returned_address != state_.convention->returned_address)
    return false;
  const auto is_common = [&](const Convention* each) { return each->all_return_alike(own, result_.parcels.size()); };
  if (!convention_.has_results_of(*state_.convention) && !(is_common(&convention_) && is_common(state_.convention)))
    return false;
  if (own != result_type_) return result_.stacked == 0 && !state_.has_stacked_result;
  const ParamAttrs& promised = info.global.result_attrs;
  return (!promised.zero_ext || call_.result.zero_ext) && (!promised.sign_ext || call_.result.sign_ext);
}

bool CallLowering::may_be_tail_call() const {
  const FunctionInfo& info = lowering_.info;
  const bool is_plain = info.optimise && byvals_.empty() && placer_.stack_align <= info.policy.stack_align &&
                        (placer_.stack_bytes == 0 || !info.policy.force_realignment);
  return (is_plain || is_guaranteed()) && info.policy.tail_calls && !state_.frame.calls_returns_twice &&
         !call_.returns_twice && !argument_block_ && fits_callers_frame() && returns_for_caller();
}

// Whether a tail call passes on a parameter in the place where it came.
bool CallLowering::is_in_place(const Parcel& parcel, size_t index) const {
  if (index >= state_.parameters.size()) return false;
  const Parcel& parameter = state_.parameters[index];
  return parameter.reg == Reg::None && parameter.is_byval == parcel.is_byval && parameter.offset == parcel.offset &&
         parameter.value == parcel.value;
}

// The new arguments must end where the old ones do. Gives how much higher they then start.
i32 CallLowering::shift_arguments() {
  if (convention_.popped != Popped::PaddedArguments) return 0;
  const i32 shift = static_cast<i32>(state_.incoming_bytes - placer_.stack_bytes);
  if (shift == 0) return 0;
  for (Parcel& parcel : placer_.parcels) parcel.offset += shift;
  for (Byval& byval : byvals_) byval.offset += shift;
  state_.frame.home_bytes = std::max<i32>(static_cast<i32>(state_.frame.home_bytes), -shift);
  state_.frame.is_observed = state_.overwrites_parameters = true;
  return shift;
}

// The new arguments take the place of the old, so those that are still in memory move out of the way first.
void CallLowering::tail_call(NodeId callee) {
  const i32 shift = shift_arguments();
  const i32 pushed = shift != 0 ? lowering_.target.lowering->facts.return_address_bytes : 0;
  const NodeId return_address =
      pushed != 0
          ? lowering_.load(lowering_.target.pointer, incoming_address(lowering_, -pushed), Access::aligned(pushed))
          : NodeId();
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
  if (return_address)
    lowering_.store(return_address, incoming_address(lowering_, shift - pushed), Access::aligned(pushed));
  trace(lowering_, lowering_.info.policy.tracing.exit_routine);
  check_stack_guard(lowering_);
  if (!lowering_.info.policy.cpu.has_far_jump && !is_indirect_)
    callee = lower_address(lowering_, lowering_[callee].symbol());
  append_site(lowering_, Op::TailCall, callee, placer_.parcels,
              {.stack_shift = shift, .type_id = call_.type_id, .stays_apart = call_.type_id.has_value()});
}

}  // namespace tessera
