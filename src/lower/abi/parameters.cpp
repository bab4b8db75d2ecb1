// A function's own parameters, named and variadic. Every Argument node is made before anything that could clobber its
// register.
#include "lower/abi/calling_state.h"
#include "lower/abi/calls.h"
#include "support/error.h"

namespace tessera {
namespace {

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
                      : vectors ? kI32.with_lanes(convention.cutting.vector_bits / 32)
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
  for (Parcel& parcel : placer.extras)
    parcel.value = lowering.append(Op::Argument, parcel.type, {}, index_of(parcel.reg));
  if (variadic) state.forwarded = unnamed_registers(lowering, *state.convention, placer.taken);
  state.incoming_bytes = placer.stack_bytes;
  lowering.calling.frame.popped_bytes = placer.popped_bytes();
  state.parameters = placer.parcels;
  if (placer.stack_bytes == 0 && placer.extras.empty()) return;
  for (const Parcel& parcel : placer.extras) store_at_home(lowering, parcel.value, static_cast<i32>(parcel.offset));
  // A caller that leaves the stack unaligned leaves its arguments so too.
  const bool aligned = !lowering.info.policy.force_realignment;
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

// The function gets the error itself, and works on a cell of its own that holds it.
NodeId receive_error(Lowering& lowering, NodeId error) {
  CallingState& state = lowering.calling;
  const u32 bytes = lowering.target.pointer.store_bytes();
  state.error_cell = lowering.temporary(bytes, bytes);
  state.result_registers |= lowering.target[state.convention->swift.error].units;
  lowering.store(error, state.error_cell, Access::aligned(bytes));
  return state.error_cell;
}

}  // namespace

Nodes lower_parameters(Lowering& lowering, bool has_allocas) {
  FunctionInfo& info = lowering.info;
  const Global& function = info.global;
  const CompositeType& signature = info.module.composite(function.type);
  const bool is_non_secure = info.policy.entrance == Entrance::NonSecureCall;
  if (is_non_secure && function.convention != CallingConv::C)
    unsupported("cmse_nonsecure_entry with a convention of its own is not supported");
  const Convention& convention =
      convention_for(lowering, is_non_secure ? CallingConv::NonSecure : function.convention, signature.variadic);
  CallingState& state = lowering.calling;
  state.convention = &convention;
  if (!convention.has_functions) refuse_convention(function.convention);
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
      read_without_extension(lowering, convention, placer.parcels.back(), types[i], function.param_attrs[i]);
  }
  placer.close();
  state.passed = placer.taken;
  if (is_non_secure && (placer.stack_bytes != 0 || result.in_memory))
    unsupported("cmse_nonsecure_entry with arguments or results on the stack is not supported");
  const bool variadic = signature.variadic && !function.attrs->naked;
  read_parameter_parcels(lowering, placer, variadic);

  std::span<const Parcel> parcels = placer.parcels;
  Cutter cutter(lowering, convention.cutting, false);
  if (result.in_memory) state.result_address = cutter.join(lowering.target.pointer, kNoAttrs, parcels);
  const std::span<NodeId> values = lowering.arena.array<NodeId>(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    values[i] = cutter.join(types[i], function.param_attrs[i], parcels);
    if (function.param_attrs[i].sret) state.result_address = values[i];
    if (function.param_attrs[i].role == ParamAttrs::Role::SwiftError && convention.swift.error != Reg::None)
      values[i] = receive_error(lowering, values[i]);
    if (function.param_attrs[i].role == ParamAttrs::Role::SwiftAsync && types[i] == Type::pointer())
      state.async_context = values[i];
  }
  if (function.convention == CallingConv::SwiftTail && !state.async_context)
    state.async_context = lowering.constant(lowering.target.pointer, 0);

  state.result_registers |= result.taken;
  if (state.result_address && convention.returned_address != Reg::None)
    state.result_registers |= lowering.target[convention.returned_address].units;
  state.registers.callee_saved =
      convention.callee_saved & ~state.result_registers & ~(convention.keeps_arguments ? 0 : placer.taken);
  state.registers.reserved |= convention.reserved;
  // Every way out then moves the stack pointer.
  if (convention.popped == Popped::PaddedArguments &&
      placer.stack_bytes > lowering.target.lowering->facts.return_address_bytes)
    state.frame.is_observed = true;
  if (variadic) convention.list->save_registers(lowering, placer);
  const FunctionAttrs& attrs = *function.attrs;
  if (attrs.stack_protector && (has_allocas || attrs.always_protected) && !attrs.naked) store_stack_guard(lowering);
  lowering.target.lowering->enter(lowering);
  trace(lowering, info.policy.tracing.entry_routine);
  return values;
}

NodeId lower_va_arg(Lowering& lowering, Type type, NodeId list) {
  return lowering.calling.convention->list->take(lowering, lowering.lowered_type(type), list);
}

}  // namespace tessera
