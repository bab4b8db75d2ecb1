// Parameters, calls and returns, for any convention.
#include "lower/abi/calls.h"

#include <algorithm>
#include <utility>

#include "ir/requests.h"
#include "lower/abi/addresses.h"
#include "lower/abi/calling_state.h"
#include "lower/build/legalise.h"
#include "lower/hooks.h"
#include "machine/policy.h"
#include "support/error.h"

namespace tessera {
namespace {

const ParamAttrs kNoAttrs, kResultAddress{.sret = true};
constexpr float kUnwindingWeight = 1e-6F;

const Convention& convention_for(const Lowering& lowering, CallingConv which, bool variadic) {
  if (const Convention* convention = lowering.target.lowering->convention(which, lowering.info.features, variadic))
    return *convention;
  const auto number = static_cast<unsigned>(which);
  const Request* named = numbered_request(Request::Kind::Convention, number);
  if (named == nullptr) unsupported("the calling convention cc {} is not supported", number);
  unsupported("{}{}", named->refusal(), named->is_refused() ? "" : " on this target");
}

// Code from another compiler may be on the other side of any call but one to a function of this module alone.
void check_foreign_signature(const Lowering& lowering, Type type) {
  if (type.is_composite()) {
    for (const Type member : lowering.module.composite(type).members) check_foreign_signature(lowering, member);
  } else if (type.is_vector() &&
             lowering.target.lowering->passes_differently(lowering.lowered_type(type), lowering.info.features)) {
    unsupported("passing {} in this CPU's vector registers is not supported", to_string(type));
  }
}

bool is_module_local(const Global& global) {
  return global.linkage == Linkage::Internal || global.linkage == Linkage::Private;
}

Access stack_access(const Lowering& lowering, u32 offset) {
  return Access::aligned(common_align(lowering.target.lowering->facts.stack_align, offset));
}

// A big-endian target keeps a small argument at the far end of its stack slot.
i32 stack_offset(const Lowering& lowering, const Convention& convention, const Parcel& parcel) {
  const u32 size = parcel.type.store_bytes();
  const bool padded = lowering.target.big_endian && size < convention.slot_bytes;
  return static_cast<i32>(parcel.offset + (padded ? convention.slot_bytes - size : 0));
}

// Whoever extends a small integer leaves the integer itself in the low bits, and a zero-extended i1 is a legal i1.
void read_without_extension(const Convention& convention, Parcel& parcel, Type type, const ParamAttrs& attrs) {
  const bool is_small = (type == kI8 || type == kI16) && !convention.trusts_extension;
  if (parcel.reg != Reg::None && (is_small || (type == kI1 && attrs.zero_ext))) parcel.type = type;
}

// Appends a Call, a TailCall or a Return with those of `parcels` that are in registers.
NodeId append_transfer(Lowering& lowering, Op op, NodeId callee, std::span<const Parcel> parcels, CallSite site) {
  auto* operands = lowering.arena.uninitialised<NodeId>(parcels.size() + 1);
  auto* uses = lowering.arena.uninitialised<Reg>(parcels.size());
  const size_t first = callee ? 1 : 0;
  size_t count = 0;
  operands[0] = callee;
  for (const Parcel& parcel : parcels) {
    if (parcel.reg == Reg::None) continue;
    operands[first + count] = parcel.value;
    uses[count++] = parcel.reg;
  }
  site.uses = {uses, count};
  lowering.info.sites.push_back(site);
  return lowering.append(op, kVoid, Nodes(operands, first + count), lowering.info.sites.size() - 1);
}

// The registers through which a variadic function may have been given more arguments.
std::span<const Parcel> unnamed_registers(Lowering& lowering, const Convention& convention, UnitMask taken) {
  Vec<Parcel> parcels(lowering.arena);
  const auto add = [&](Reg reg, Type type, u8 kind) {
    if ((taken & lowering.target[reg].units) != 0 || !lowering.is_legal(type)) return;
    taken |= lowering.target[reg].units;
    parcels.push_back(
        {.type = type, .kind = kind, .reg = reg, .value = lowering.append(Op::Argument, type, {}, index_of(reg))});
  };
  for (const RegisterRule& rule : convention.arguments) {
    const bool integers = (rule.kinds & kIntegerParcel) != 0;
    const bool vectors = (rule.kinds & kVectorParcel) != 0;
    const Type type = integers  ? lowering.target.pointer
                      : vectors ? kI32.with_lanes(convention.vector_bits / 32)
                                : kF64;
    for (const Reg reg : rule.registers)
      add(reg, type, integers ? kIntegerParcel : vectors ? kVectorParcel : kFloatParcel);
  }
  if (convention.result_address != Reg::None) add(convention.result_address, lowering.target.pointer, kIntegerParcel);
  if (convention.variadic_count != Reg::None) add(convention.variadic_count, kI8, kIntegerParcel);
  return parcels.slice(0, parcels.size());
}

void read_parameter_parcels(Lowering& lowering, ArgumentPlacer& placer, bool variadic) {
  CallingState& state = lowering.calling;
  for (Parcel& parcel : placer.parcels)
    if (parcel.reg != Reg::None) parcel.value = lowering.append(Op::Argument, parcel.type, {}, index_of(parcel.reg));
  for (Parcel& parcel : placer.byval_words)
    parcel.value = lowering.append(Op::Argument, parcel.type, {}, index_of(parcel.reg));
  if (variadic) state.forwarded = unnamed_registers(lowering, *state.convention, placer.taken);
  state.incoming_bytes = placer.stack_bytes;
  lowering.info.popped_bytes = placer.popped_bytes();
  state.parameters = placer.parcels;
  if (placer.stack_bytes == 0 && placer.byval_words.empty()) return;
  for (const Parcel& parcel : placer.byval_words)
    store_at_home(lowering, parcel.value, static_cast<i32>(parcel.offset));
  // A caller that leaves the stack unaligned leaves its arguments so too.
  const bool aligned = !lowering.info.policy->force_realignment;
  for (Parcel& parcel : placer.parcels) {
    if (parcel.reg != Reg::None) continue;
    if (parcel.is_byval) {
      parcel.value = incoming_address(lowering, static_cast<i32>(parcel.offset));
      continue;
    }
    const i32 offset = stack_offset(lowering, *state.convention, parcel);
    Access access = aligned ? stack_access(lowering, offset) : Access{};
    access.invariant = true;  // so that it is read again rather than spilled
    parcel.value = lowering.load(parcel.type, incoming_address(lowering, offset), access);
  }
}

class CallLowering {
 public:
  CallLowering(Lowering& lowering, const CallInfo& call, Type result_type, bool variadic)
      : lowering_(lowering),
        state_(lowering.calling),
        call_(call),
        convention_(convention_for(lowering, call.convention, variadic)),
        result_type_(result_type),
        result_(place_result(lowering, convention_, result_type, {}, call.result)),
        placer_(lowering, convention_) {}

  LoweredCall lower(NodeId callee, Nodes args, bool variadic, bool in_tail_position, Invoke* invoke = nullptr) {
    const bool must = call_.tail == CallInfo::Tail::Must;
    place_arguments(args, variadic, must);
    if (const auto [reg, base] = lowering_.target.lowering->callee_base(lowering_, callee); base && !must) {
      placer_.parcels.push_back({.type = lowering_.target.pointer, .reg = reg, .value = base});
    } else if (base) {
      callee = lowering_.target.lowering->far_address(lowering_, lowering_[lowering_[callee].arg[0]].symbol().id);
    }
    is_indirect_ = lowering_[callee].op != Op::Address;
    if (must || (in_tail_position && call_.tail == CallInfo::Tail::May && may_be_tail_call())) {
      if (!in_tail_position || !fits_callers_frame()) unsupported("this musttail call cannot be made a tail call");
      tail_call(callee);
      return {.is_tail_call = true};
    }
    if (call_.returns_twice) lowering_.info.calls_returns_twice = true;
    if (placer_.stack_bytes != 0) store_outgoing();
    if (result_.parcels.size() == 1)
      read_without_extension(convention_, result_.parcels[0], result_type_, call_.result);
    const u32 site = lowering_.info.sites.size();
    invoke != nullptr ? append_invoke(callee, *invoke)
                      : append_call(lowering_, callee, placer_.parcels, result_.parcels, clobbers());
    CallSite& made = lowering_.info.sites[site];
    made.returns_twice = call_.returns_twice;
    made.half_kept = convention_.half_kept;
    made.popped_bytes = placer_.popped_bytes();
    return {read_result()};
  }

 private:
  struct Byval {
    NodeId from;
    u32 offset;
    u64 size;
    Access access;
  };

  UnitMask clobbers() const {
    const bool gives_address = result_address_ && convention_.returned_address != Reg::None;
    return convention_.clobbered | result_.taken |
           (gives_address ? lowering_.target[convention_.returned_address].units : 0);
  }

  // The exception's registers are results too. A result that comes in one of them is a part of the same value.
  void append_invoke(NodeId callee, Invoke& invoke) {
    const SymbolId personality = lowering_.info.global.personality;
    if (!personality) fail("an invoke needs a personality routine");
    const bool is_windows = !lowering_.target.lowering->facts.windows_probe.empty();
    if (const std::string& name = lowering_.module[personality].name;
        name.ends_with("_sj0") || name.ends_with(is_windows ? "_v0" : "_seh0") || name.starts_with("__C"))
      unsupported("the personality routine {} is not supported", name);
    const Type word = lowering_.target.pointer;
    const std::array<Reg, 2> registers = lowering_.target.lowering->facts.exception_registers;
    Vec<Parcel> parcels(lowering_.arena, {{.type = word, .reg = registers[0]}, {.type = word, .reg = registers[1]}});
    for (const Parcel& parcel : result_.parcels)
      if (std::ranges::count(registers, parcel.reg) == 0) parcels.push_back(parcel);
    append_call(lowering_, callee, placer_.parcels, parcels,
                clobbers() | lowering_.target[registers[0]].units | lowering_.target[registers[1]].units);
    lowering_.info.sites.back().landing_pad = invoke.pad;
    invoke.exception = {parcels[0].value, parcels[1].value};
    const std::span<Edge> exits = lowering_.arena.array<Edge>(2);
    for (Edge& exit : exits) exit.to = lowering_.new_block();
    invoke.unwinding = exits[1].to;
    exits[0].weight = 1;
    exits[1].weight = kUnwindingWeight;
    lowering_.terminate(Op::Continue, {}, exits);
    lowering_.enter(exits[0].to);
    for (Parcel& parcel : result_.parcels)
      if (parcel.reg != Reg::None)
        parcel.value =
            lowering_.convert(Op::Trunc, parcel.type, std::ranges::find(parcels, parcel.reg, &Parcel::reg)->value);
  }

  // Of one that starts in registers, only what lies beyond them is left to copy.
  void note_byval(NodeId from, const ParamAttrs& attrs) {
    const i32 offset = static_cast<i32>(placer_.parcels.back().offset);
    const u64 size = lowering_.module.alloc_size(attrs.pointee), skipped = offset < 0 ? -offset : 0;
    if (offset < 0 && size <= skipped) return;
    byvals_.push_back({lowering_.offset(from, static_cast<i64>(skipped)), static_cast<u32>(std::max(offset, 0)),
                       size - skipped, Access::aligned(attrs.align != 0 ? attrs.align : 1).at_offset(skipped)});
  }

  void place_arguments(Nodes args, bool variadic, bool must) {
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
      placer_.add(lowering_.type_of(args[i]), args[i], attrs);
      if (attrs.sret) result_address_ = args[i];
      if (attrs.byval && !convention_.byval_by_reference) note_byval(args[i], attrs);
    }
    placer_.parcels.append(placer_.byval_words);
    if (variadic && must) {
      placer_.parcels.append(state_.forwarded);
    } else if (variadic && convention_.variadic_count != Reg::None) {
      const NodeId count = lowering_.constant(kI32, placer_.registers_taken(kVectorParcel));
      placer_.parcels.push_back({.type = kI32, .reg = convention_.variadic_count, .value = count});
    }
  }

  // An epilogue restores a callee-saved register, so only what came in one can be passed on in it.
  bool keeps_saved_registers() const {
    return std::ranges::all_of(placer_.parcels, [&](const Parcel& parcel) {
      if (parcel.reg == Reg::None || (lowering_.target[parcel.reg].units & lowering_.info.callee_saved) == 0)
        return true;
      const Node& node = lowering_[parcel.value];
      return node.op == Op::Argument && node.imm == index_of(parcel.reg);
    });
  }

  bool fits_callers_frame() const {
    return state_.convention->makes_tail_calls && placer_.stack_bytes <= state_.incoming_bytes &&
           std::ranges::none_of(placer_.parcels, &Parcel::is_reference) &&
           placer_.popped_bytes() == lowering_.info.popped_bytes &&
           (!is_indirect_ || convention_.jump_registers == 0 || (convention_.jump_registers & ~placer_.taken) != 0) &&
           (clobbers() & ~convention_.half_kept & lowering_.info.callee_saved) == 0 && keeps_saved_registers();
  }

  // Whether the callee leaves everything as the caller's caller expects it.
  bool returns_for_caller() const {
    const FunctionInfo& info = lowering_.info;
    if (result_.in_memory || (state_.result_address && state_.result_address != result_address_)) return false;
    const Type own = info.module.composite(info.global.type).members[0];
    if (result_.parcels.size() > 2 && convention_.results.data() != state_.convention->results.data()) return false;
    const bool is_word = own.is_void() || own.is_pointer() || (own.is_integer() && !own.is_vector());
    if (convention_.results.data() != state_.convention->results.data() && convention_.slot_bytes == 4 && !is_word &&
        convention_.stacked_count != 0)
      return false;
    if (convention_.floats_in_words != state_.convention->floats_in_words && !is_word) return false;
    if (own != result_type_) return result_.stacked == 0 && !state_.has_stacked_result;
    const ParamAttrs& promised = info.global.result_attrs;
    return (!promised.zero_ext || call_.result.zero_ext) && (!promised.sign_ext || call_.result.sign_ext);
  }

  bool may_be_tail_call() const {
    const FunctionInfo& info = lowering_.info;
    return info.optimise && info.policy->tail_calls && !info.calls_returns_twice && !call_.returns_twice &&
           byvals_.empty() && placer_.stack_align <= lowering_.target.lowering->facts.stack_align &&
           (placer_.stack_bytes == 0 || !info.policy->force_realignment) && fits_callers_frame() &&
           returns_for_caller();
  }

  void copy(const Byval& byval, NodeId to, Access access) {
    const NodeId size = lowering_.constant(lowering_.target.pointer, static_cast<i64>(byval.size));
    copy_memory(lowering_, to, byval.from, size, access, byval.access);
  }

  void store(const Parcel& parcel, NodeId (*address)(Lowering&, i32)) {
    const i32 offset = stack_offset(lowering_, convention_, parcel);
    lowering_.store(parcel.value, address(lowering_, offset), stack_access(lowering_, offset));
  }

  // Whether a tail call passes on a parameter in the place where it came.
  bool is_in_place(const Parcel& parcel, size_t index) const {
    if (index >= state_.parameters.size()) return false;
    const Parcel& parameter = state_.parameters[index];
    return parameter.reg == Reg::None && parameter.is_byval == parcel.is_byval && parameter.offset == parcel.offset &&
           parameter.value == parcel.value;
  }

  void store_outgoing() {
    FunctionInfo& info = lowering_.info;
    info.outgoing_bytes = std::max<u64>(info.outgoing_bytes, placer_.stack_bytes);
    outgoing_address(lowering_, 0);
    u32& align = info.slots[state_.outgoing].align;
    align = std::max(align, placer_.stack_align);
    for (const Byval& byval : byvals_) {
      const NodeId to = lowering_.offset(stack_pointer(lowering_), byval.offset);
      const Access access = stack_access(lowering_, byval.offset);
      const Convention& library = plain_convention(lowering_);
      library.arguments[0].registers.empty() || library.home_bytes != 0
          ? copy_without_call(lowering_, to, byval.from, byval.size, access, byval.access)
          : copy(byval, to, access);
    }
    for (const Parcel& parcel : placer_.parcels)
      if (parcel.reg == Reg::None && !parcel.is_byval) store(parcel, outgoing_address);
  }

  // The new arguments take the place of the old, so those that are still in memory move out of the way first.
  void tail_call(NodeId callee) {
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
    check_stack_guard(lowering_);
    append_transfer(lowering_, Op::TailCall, callee, placer_.parcels, {});
  }

  NodeId read_result() {
    if (result_type_.is_void()) return {};
    if (result_.in_memory)
      return lowering_.load(lowering_.lowered_type(result_type_), result_address_,
                            Access::aligned(lowering_.module.align_of(result_type_)));
    if (result_.stacked != 0) pop_results();
    std::span<const Parcel> parcels = result_.parcels;
    if (parcels.size() == 1 && parcels[0].type == lowering_.lowered_type(result_type_)) return parcels[0].value;
    return Cutter(lowering_, convention_, true).join(result_type_, call_.result, parcels);
  }

  void pop_results() {
    for (Parcel& parcel : result_.parcels)
      if (parcel.reg == Reg::None)
        parcel.value = lowering_.make(lowering_.target.lowering->facts.pop_result, convention_.stacked_type, {});
    for (Parcel& parcel : result_.parcels)
      if (parcel.reg == Reg::None) parcel.value = lowering_.convert(Op::FpTrunc, parcel.type, parcel.value);
  }

  Lowering& lowering_;
  CallingState& state_;
  const CallInfo& call_;
  const Convention& convention_;
  Type result_type_;
  ResultPlaces result_;
  ArgumentPlacer placer_;
  Vec<Byval> byvals_{lowering_.arena};
  NodeId result_address_;
  bool is_indirect_ = false;
};

void push_results(Lowering& lowering, const Convention& convention, Vec<Parcel>& parcels) {
  for (Parcel& parcel : parcels)
    if (parcel.reg == Reg::None) parcel.value = lowering.convert(Op::FpExt, convention.stacked_type, parcel.value);
  for (u32 i = parcels.size(); i-- > 0;)
    if (parcels[i].reg == Reg::None)
      lowering.make(lowering.target.lowering->facts.push_result, kVoid, {parcels[i].value});
}

void note_forbidden_call(FunctionInfo& info, SymbolId callee, const CallNotes& notes) {
  info.forbidden_calls.push_back({callee, notes.position, notes.sources.empty() ? 0 : notes.sources[0]});
}

// A function with nocf_check has no mark for an indirect call to land on.
NodeId untracked(Lowering& lowering, const CallOperands& call, NodeId callee) {
  const std::optional<Op> op = lowering.target.lowering->facts.untracked;
  if (!op) return callee;
  return lowering.unary(*op, call.direct ? lower_address(lowering, {call.direct}) : callee);
}

}  // namespace

const Convention& plain_convention(const Lowering& lowering) { return convention_for(lowering, CallingConv::C, true); }

void append_call(Lowering& lowering, NodeId callee, std::span<const Parcel> arguments, std::span<Parcel> results,
                 UnitMask clobbers) {
  auto* defs = lowering.arena.uninitialised<Reg>(results.size());
  size_t count = 0;
  for (const Parcel& parcel : results)
    if (parcel.reg != Reg::None) defs[count++] = parcel.reg;
  lowering.info.has_calls = true;
  const NodeId call = append_transfer(lowering, Op::Call, callee, arguments, {{}, {defs, count}, clobbers});
  i64 number = 0;
  for (Parcel& parcel : results)
    if (parcel.reg != Reg::None) parcel.value = lowering.append(Op::Result, parcel.type, {&call, 1}, number++);
}

Nodes lower_parameters(Lowering& lowering, bool has_allocas) {
  FunctionInfo& info = lowering.info;
  const Global& function = info.global;
  const CompositeType& signature = info.module.composite(function.type);
  const Convention& convention = convention_for(lowering, function.convention, signature.variadic);
  CallingState& state = lowering.calling;
  state.convention = &convention;
  state.has_wider_vectors = lowering.target.lowering->passes_differently(kI8.with_lanes(kMaxLanes), info.features);
  if (state.has_wider_vectors && !is_module_local(function)) check_foreign_signature(lowering, function.type);

  const ResultPlaces result = place_result(lowering, convention, signature.members[0], {}, function.result_attrs);
  state.result_in_memory = result.in_memory;
  state.has_stacked_result = result.stacked != 0;
  ArgumentPlacer placer(lowering, convention);
  if (result.in_memory) placer.add(lowering.target.pointer, {}, kResultAddress);
  const std::span<const Type> types = std::span(signature.members).subspan(1);
  for (size_t i = 0; i < types.size(); ++i) {
    placer.add(types[i], {}, function.param_attrs[i]);
    if (types[i].is_integer())
      read_without_extension(convention, placer.parcels.back(), types[i], function.param_attrs[i]);
  }
  const bool variadic = signature.variadic && !function.attrs->naked;
  read_parameter_parcels(lowering, placer, variadic);

  std::span<const Parcel> parcels = placer.parcels;
  Cutter cutter(lowering, convention, false);
  if (result.in_memory) state.result_address = cutter.join(lowering.target.pointer, kNoAttrs, parcels);
  const std::span<NodeId> values = lowering.arena.array<NodeId>(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    values[i] = cutter.join(types[i], function.param_attrs[i], parcels);
    if (function.param_attrs[i].sret) state.result_address = values[i];
  }

  info.callee_saved = convention.callee_saved & ~result.taken;
  if (state.result_address && convention.returned_address != Reg::None)
    info.callee_saved &= ~lowering.target[convention.returned_address].units;
  if (variadic) lowering.target.lowering->enter_variadic(lowering, placer);
  const FunctionAttrs& attrs = *function.attrs;
  if (attrs.stack_protector && (has_allocas || attrs.always_protected) && !attrs.naked) store_stack_guard(lowering);
  lowering.target.lowering->enter(lowering);
  return values;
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
  if (call.info.notes != nullptr && call.direct) note_forbidden_call(lowering.info, call.direct, *call.info.notes);
  NodeId callee = call.direct ? lower_callee(lowering, call.direct) : call.callee;
  if (call.info.no_cf_check && lowering.info.policy->marks_targets && lowering[callee].op != Op::Address)
    callee = untracked(lowering, call, callee);
  return CallLowering(lowering, call.info, signature.members[0], signature.variadic)
      .lower(callee, call.args, signature.variadic, call.in_tail_position, call.invoke);
}

// ARM's C++ runtime keeps the exception itself, and must be told when a clean-up is over.
void lower_resume(Lowering& lowering, NodeId exception) {
  const SymbolId personality = lowering.info.global.personality;
  if (lowering.target.lowering->facts.ends_cleanups && personality &&
      lowering.module[personality].name == "__gxx_personality_v0") {
    call_library(lowering, "__cxa_end_cleanup", kVoid, {});
  } else {
    const NodeId pointer = lowering.type_of(exception).is_composite() ? member_of(lowering, exception, 0) : exception;
    call_library(lowering, "_Unwind_Resume", kVoid, {&pointer, 1});
  }
  lowering.terminate(Op::Unreachable, {}, {});
}

void lower_return(Lowering& lowering, NodeId value) {
  const Global& function = lowering.info.global;
  const CallingState& state = lowering.calling;
  const Convention& convention = *state.convention;
  Type type = value ? lowering.type_of(value) : kVoid;
  if (state.result_in_memory) {
    // llc promises no more than the stack's own alignment for the memory that it passes.
    const u32 align = std::min(lowering.module.align_of(type), lowering.target.lowering->facts.stack_align);
    lowering.store(value, state.result_address, Access::aligned(align));
    type = kVoid;
  }
  check_stack_guard(lowering);
  ResultPlaces result = place_result(lowering, convention, type, value, function.result_attrs);
  if (result.stacked != 0) push_results(lowering, convention, result.parcels);
  if (state.result_address && type.is_void() && convention.returned_address != Reg::None)
    result.parcels.push_back({.reg = convention.returned_address, .value = state.result_address});
  append_transfer(lowering, Op::Return, {}, result.parcels, {});
}

SymbolId library_symbol(Lowering& lowering, std::string_view name) {
  // Only the latest are searched: a repeated entry is harmless, and a long search is not.
  constexpr u32 kSearched = 16;
  FunctionInfo& info = lowering.info;
  for (u32 i = info.locals.size(); i-- > 0 && i + kSearched >= info.locals.size();)
    if (info.locals[i].kind == LocalSymbol::Kind::External && info.locals[i].name == name)
      return SymbolId(info.module.globals.size() + i);
  return info.add_local({.kind = LocalSymbol::Kind::External, .name = lowering.arena.copy(name)});
}

NodeId call_library(Lowering& lowering, std::string_view name, Type result, Nodes args, bool is_signed) {
  if (const NodeId value = lowering.target.lowering->call_routine(lowering, name, result, args)) return value;
  return call_by_convention(lowering, name, CallingConv::C, result, args, is_signed);
}

NodeId call_by_convention(Lowering& lowering, std::string_view name, CallingConv convention, Type result, Nodes args,
                          bool is_signed) {
  const std::span<ParamAttrs> params = lowering.arena.array<ParamAttrs>(args.size());
  i64 in_registers = lowering.target.lowering->facts.global_base ? lowering.module.flag("NumRegisterParameters") : 0;
  for (size_t i = 0; i < args.size(); ++i) {
    const Type type = lowering.type_of(args[i]);
    params[i].sign_ext = is_signed;
    params[i].zero_ext = !is_signed;
    params[i].in_reg = type.is_integer() && (in_registers -= (type.bits() + 31) / 32) >= 0;
  }
  CallInfo call{.params = params};
  call.convention = convention;
  const NodeId callee = lower_callee(lowering, library_symbol(lowering, name));
  return CallLowering(lowering, call, result, false).lower(callee, args, false, false).value;
}

NodeId lower_va_arg(Lowering& lowering, Type type, NodeId list) {
  return lowering.target.lowering->next_variadic(lowering, lowering.lowered_type(type), list);
}

}  // namespace tessera
