// Ordinary calls, for any convention.
#include "lower/abi/calls.h"

#include <algorithm>

#include "lower/abi/addresses.h"
#include "lower/abi/call_lowering.h"
#include "support/error.h"

namespace tessera {
namespace {

void note_forbidden_call(CallingState& state, SymbolId callee, const CallNotes& notes) {
  state.forbidden_calls.push_back({callee, notes.position, notes.sources.empty() ? 0 : notes.sources[0]});
}

// A function with nocf_check has no mark for an indirect call to land on.
NodeId untracked(Lowering& lowering, const CallOperands& call, NodeId callee) {
  const std::optional<Op> op = lowering.target.lowering->facts.untracked;
  if (!op) return callee;
  return lowering.unary(*op, call.direct ? lower_address(lowering, {call.direct}) : callee);
}

// A call that the linkage table serves has a base among its parcels, and is direct.
NodeId guarded(Lowering& lowering, NodeId callee) {
  const LoweringHooks& hooks = *lowering.target.lowering;
  if (!hooks.facts.guarded) unsupported("the operand bundle \"kcfi\" is not supported on this target");
  const bool is_direct = hooks.addresses.facts.global_base && hooks.addresses.callee_base(lowering, callee).second;
  return is_direct || lowering[callee].op == hooks.facts.untracked ? callee
                                                                   : lowering.unary(*hooks.facts.guarded, callee);
}

}  // namespace

// Of one that starts in registers, only what lies beyond them is left to copy.
inline void CallLowering::note_byval(NodeId from, const ParamAttrs& attrs) {
  const i32 offset = static_cast<i32>(placer_.parcels.back().offset);
  const u64 size = lowering_.module.alloc_size(attrs.pointee), skipped = offset < 0 ? -offset : 0;
  if (offset < 0 && size <= skipped) return;
  byvals_.push_back({lowering_.offset(from, static_cast<i64>(skipped)), static_cast<u32>(std::max(offset, 0)),
                     size - skipped, Access::aligned(attrs.align != 0 ? attrs.align : 1).at_offset(skipped)});
}

// Gives what is passed for the argument.
NodeId CallLowering::note_role(NodeId argument, const ParamAttrs& attrs, bool must) {
  if (attrs.role == ParamAttrs::Role::InAlloca && !must) argument_block_ = argument;
  if (attrs.role == ParamAttrs::Role::InAlloca && placer_.stack_bytes != 0)
    unsupported("inalloca is not supported beside other stack arguments");
  if (attrs.role != ParamAttrs::Role::SwiftError || convention_.swift.error == Reg::None) return argument;
  error_cell_ = argument;
  also_clobbered_ |= lowering_.target[convention_.swift.error].units;
  const Type word = lowering_.target.pointer;
  return lowering_.load(word, argument, Access::aligned(word.store_bytes()));
}

inline void CallLowering::place_arguments(Nodes args, bool variadic, bool must) {
  const Module& module = lowering_.module;
  placer_.parcels.reserve(args.size() + 1);
  placer_.is_variadic = variadic;
  if (result_.in_memory) {
    const u32 align = module.align_of(result_type_);
    result_address_ = must ? state_.result_address : lowering_.temporary(module.alloc_size(result_type_), align);
    placer_.add(lowering_.target.pointer, result_address_, kResultAddress);
  }
  for (size_t i = 0; i < args.size(); ++i) {
    const ParamAttrs& attrs = call_.params[i];
    placer_.is_past_named = variadic && i + 1 >= module.composite(call_.signature).members.size();
    if (argument_block_) unsupported("inalloca is not supported but on the last argument");
    const NodeId value = attrs.role == ParamAttrs::Role::None ? args[i] : note_role(args[i], attrs, must);
    placer_.add(lowering_.type_of(value), value, attrs);
    if (attrs.sret) result_address_ = value;
    if (attrs.role == ParamAttrs::Role::InAlloca || (attrs.byval && placer_.parcels.back().is_byval))
      note_byval(value, attrs);
  }
  placer_.close();
  state_.passed |= placer_.taken;
  if (!convention_.keeps_arguments) also_clobbered_ |= placer_.taken;
  if (call_.keeps_no_registers) also_clobbered_ |= convention_.callee_saved;
  placer_.parcels.append(placer_.extras);
  if (variadic && must) {
    placer_.parcels.append(state_.forwarded);
  } else if (variadic && convention_.variadic_count != Reg::None) {
    const NodeId count = lowering_.constant(kI32, placer_.registers_taken(kVectorParcel));
    placer_.parcels.push_back({.type = kI32, .reg = convention_.variadic_count, .value = count});
  }
}

void CallLowering::copy(const Byval& byval, NodeId to, Access access) {
  const NodeId size = lowering_.constant(lowering_.target.pointer, static_cast<i64>(byval.size));
  copy_memory(lowering_, to, byval.from, size, access, byval.access);
}

void CallLowering::store(const Parcel& parcel, NodeId (*address)(Lowering&, i32)) {
  const i32 offset = stack_offset(lowering_, convention_, parcel);
  lowering_.store(parcel.value, address(lowering_, offset), stack_access(lowering_, offset));
}

inline void CallLowering::store_outgoing() {
  FunctionInfo& info = lowering_.info;
  state_.frame.outgoing_bytes = std::max<u64>(state_.frame.outgoing_bytes, placer_.stack_bytes);
  outgoing_address(lowering_, 0);
  u32& align = info.slots[state_.outgoing].align;
  align = std::max(align, placer_.stack_align);
  for (const Byval& byval : byvals_) {
    const NodeId to = lowering_.offset(stack_pointer(lowering_), byval.offset);
    const Access access = stack_access(lowering_, byval.offset);
    // A call to memcpy must not overwrite the arguments that it copies.
    if (plain_convention(lowering_).always_uses_stack()) {
      copy_without_call(lowering_, to, byval.from, byval.size, access, byval.access);
    } else {
      copy(byval, to, access);
    }
  }
  // Last first, as pushes would be.
  for (size_t i = placer_.parcels.size(); i-- > 0;)
    if (const Parcel& parcel = placer_.parcels[i]; parcel.reg == Reg::None && !parcel.is_byval)
      store(parcel, outgoing_address);
}

inline NodeId CallLowering::read_result() {
  if (result_type_.is_void()) return {};
  if (result_.in_memory)
    return lowering_.load(lowering_.lowered_type(result_type_), result_address_,
                          Access::aligned(lowering_.module.align_of(result_type_)));
  if (result_.stacked != 0) convention_.result_stack->pop(lowering_, result_.parcels);
  std::span<const Parcel> parcels = result_.parcels;
  if (parcels.size() == 1 && parcels[0].type == lowering_.lowered_type(result_type_)) return parcels[0].value;
  return Cutter(lowering_, convention_.cutting, true).join(result_type_, call_.result, parcels);
}

// An epilogue would restore the base's register, so what must be a tail call takes the callee's address instead.
inline NodeId CallLowering::pass_global_base(NodeId callee, bool must) {
  const AddressHooks& hooks = lowering_.target.lowering->addresses;
  if (!hooks.facts.global_base) return callee;
  const auto [reg, base] = hooks.callee_base(lowering_, callee);
  if (base && must) return hooks.far_address(lowering_, lowering_[lowering_[callee].arg[0]].symbol().id);
  if (base) placer_.parcels.push_back({.type = lowering_.target.pointer, .reg = reg, .value = base});
  return callee;
}

// Where the callee may leave the stack pointer anywhere as it unwinds, this frame is found by its frame pointer, and a
// landing pad sets the stack pointer again.
inline NodeId CallLowering::make_call(NodeId callee, Invoke* invoke) {
  const Type word = lowering_.target.pointer;
  const bool is_padded = convention_.popped == Popped::PaddedArguments;
  const NodeId stack = argument_block_ || (is_padded && invoke != nullptr) ? stack_pointer(lowering_) : NodeId();
  if (is_padded) state_.needs_frame_pointer = state_.frame.calls_move_pointers = state_.frame.is_observed = true;
  if (call_.returns_twice) state_.frame.calls_returns_twice = true;
  state_.lost |= clobbers();
  if (!call_.no_unwind || invoke != nullptr) state_.lost_in_unwinding |= clobbers();
  if (argument_block_) {
    set_stack_pointer(lowering_, argument_block_);
  } else if (placer_.stack_bytes != 0) {
    store_outgoing();
  }
  if (result_.parcels.size() == 1)
    read_without_extension(lowering_, convention_, result_.parcels[0], result_type_, call_.result);
  if (error_cell_) result_.parcels.push_back({.type = word, .reg = convention_.swift.error});
  site_ = lowering_.info.sites.size();
  if (invoke != nullptr) {
    append_invoke(callee, *invoke, stack);
  } else {
    append_call(lowering_, callee, placer_.parcels, result_.parcels, clobbers());
  }
  CallSite& made = site();
  made.returns_twice = call_.returns_twice;
  made.is_non_secure = call_.convention == CallingConv::NonSecure;
  made.stays_apart = call_.hints.no_merge;
  made.type_id = call_.type_id;
  made.half_kept = call_.keeps_no_registers ? 0 : convention_.half_kept;
  made.popped_bytes = stack ? 0 : placer_.popped_bytes();
  const NodeId error = error_cell_ ? result_.parcels.pop_back().value : NodeId();
  const NodeId result = read_result();
  if (stack) set_stack_pointer(lowering_, stack);
  if (error) lowering_.store(error, error_cell_, Access::aligned(word.store_bytes()));
  return result;
}

LoweredCall CallLowering::lower(NodeId callee, Nodes args, bool variadic, bool in_tail_position, Invoke* invoke) {
  const bool must = call_.tail == CallInfo::Tail::Must;
  place_arguments(args, variadic, must);
  callee = pass_global_base(callee, must);
  is_indirect_ = lowering_[callee].op != Op::Address;
  if (is_indirect_ && (call_.type_id || lowering_.info.policy.hardening.guards_calls))
    callee = guarded(lowering_, callee);
  if (must || (in_tail_position && call_.tail == CallInfo::Tail::May && may_be_tail_call())) {
    if (!in_tail_position || !fits_callers_frame()) unsupported("this musttail call cannot be made a tail call");
    tail_call(callee);
    return {.is_tail_call = true};
  }
  if (call_.convention == CallingConv::NonSecure && (placer_.stack_bytes != 0 || result_.in_memory))
    unsupported("a non-secure call with arguments or results on the stack is not supported");
  return {make_call(callee, invoke)};
}

bool calls_library(const Lowering& lowering, const CallOperands& call, std::string_view name,
                   std::span<const Type> signature) {
  if (!lowering.module.is_global(call.direct)) return false;
  const Global& callee = lowering.module[call.direct];
  const FunctionAttrs& caller = *lowering.info.global.attrs;
  return callee.name == name && !callee.defined && !call.info.no_builtin && call.info.tail != CallInfo::Tail::Must &&
         std::ranges::equal(lowering.module.composite(call.info.signature).members, signature) &&
         !caller.find("no-builtins") && !caller.find(fmt::format("no-builtin-{}", name));
}

LoweredCall lower_call(Lowering& lowering, const CallOperands& call) {
  const CompositeType& signature = lowering.module.composite(call.info.signature);
  if (lowering.calling.has_wider_vectors && (!call.direct || !is_module_local(lowering.module[call.direct]))) {
    check_foreign_signature(lowering, call.info.signature);
    if (signature.variadic)
      for (const NodeId argument : call.args) check_foreign_signature(lowering, lowering.type_of(argument));
  }
  if (call.info.notes != nullptr && !call.info.notes->trap_function.empty())
    return {call_library(lowering, call.info.notes->trap_function, kVoid, call.args)};
  if (call.info.notes != nullptr && call.direct) note_forbidden_call(lowering.calling, call.direct, *call.info.notes);
  NodeId callee = call.direct ? lower_callee(lowering, call.direct) : call.callee;
  if (call.info.no_cf_check && lowering.info.policy.marks_targets && lowering[callee].op != Op::Address)
    callee = untracked(lowering, call, callee);
  // A known callee needs no check, however it is reached.
  const CallInfo* info = &call.info;
  if (info->type_id && (call.direct || !lowering.info.policy.hardening.checks_types)) {
    CallInfo& unchecked = lowering.arena.array(1, *info)[0];
    unchecked.type_id.reset();
    info = &unchecked;
  }
  return CallLowering(lowering, *info, signature.members[0], signature.variadic)
      .lower(callee, call.args, signature.variadic, call.in_tail_position, call.invoke);
}

}  // namespace tessera
