// Variadic arguments, the intrinsics that look into the frame, and those for exclusive accesses.
#include "lower/intrinsic/intrinsics.h"

#include <algorithm>

#include "families/neon_intrinsics.h"
#include "lower/abi/calling_state.h"
#include "lower/abi/register_pairs.h"
#include "lower/integer/integers.h"
#include "lower/intrinsic/instructions.h"
#include "support/error.h"
#include "targets/arm/lowering_hooks.h"

namespace tessera::arm {
namespace {

using intrinsics::fail_signature;

constexpr i32 kRegisterBytes = 4, kArgumentRegisters = 4;
const Access kWordAccess = Access::aligned(kRegisterBytes);

// The type of what is accessed is an attribute of the address, which comes last.
Type exclusive_type(const Lowering& lowering, const IntrinsicCall& call, size_t count, bool is_pair) {
  const auto is_word = [&](NodeId arg) { return lowering.type_of(arg) == kI32; };
  if (call.args.size() != count || !std::ranges::all_of(call.args, is_word)) fail_signature(call);
  if (is_pair && !has(lowering, feature::exclusive_pairs)) unsupported("{} is not supported on this CPU", call.name);
  const Type type = is_pair ? kI64 : lowering.lowered_type(call.params.back().pointee);
  if (!is_pair && type != kI8 && type != kI16 && type != kI32) fail_signature(call);
  return type;
}

NodeId load_exclusive(Lowering& lowering, const IntrinsicCall& call, bool is_pair) {
  const NodeId value =
      make_with_pairs(lowering, op::exclusive_load, exclusive_type(lowering, call, 1, is_pair), call.args);
  if (!is_pair) return lowering.convert(Op::ZExt, kI32, value);
  const Limbs words = limbs_of(lowering, value);
  return intrinsics::pair(lowering, call, words[0], words[1]);
}

NodeId store_exclusive(Lowering& lowering, const IntrinsicCall& call, bool is_pair) {
  const Type type = exclusive_type(lowering, call, is_pair ? 3 : 2, is_pair);
  const NodeId args[] = {
      is_pair ? join_limbs(lowering, type, call.args.first(2)) : lowering.convert(Op::Trunc, type, call.args[0]),
      call.args.back()};
  return make_with_pairs(lowering, op::exclusive_store, kI32, args);
}

// The instruction takes the sum first, as two words.
NodeId accumulate_long(Lowering& lowering, const IntrinsicCall& call) {
  if (call.args.size() != 3 || call.type != kI64 || lowering.type_of(call.args[2]) != kI64) fail_signature(call);
  const Limbs sum = limbs_of(lowering, call.args[2]);
  const NodeId args[] = {sum[0], sum[1], call.args[0], call.args[1]};
  const Type words[] = {kI32, kI32};
  return join_limbs(lowering, kI64, use_named_instruction(lowering, call.name, words, args));
}

// The registers go just below the stack arguments, so that a list is only a pointer.
void save_registers(Lowering& lowering, const ArgumentPlacer& named) {
  CallingState& state = lowering.calling;
  state.named_integers = named.registers_taken(kIntegerParcel);
  incoming_address(lowering, 0);
  state.register_save_area = state.incoming;
  for (const Parcel& parcel : state.forwarded)
    store_at_home(lowering, parcel.value,
                  kRegisterBytes * (static_cast<i32>(number_of(parcel.reg)) - kArgumentRegisters));
}

void start_list(Lowering& lowering, NodeId list) {
  const CallingState& state = lowering.calling;
  const i32 first = static_cast<i32>(state.incoming_bytes) +
                    kRegisterBytes * (static_cast<i32>(state.named_integers) - kArgumentRegisters);
  lowering.store(incoming_address(lowering, first), list, kWordAccess);
}

NodeId take_from_list(Lowering& lowering, Type type, NodeId list) {
  if (type.is_composite()) unsupported("va_arg of the type {} is not supported", lowering.module.type_name(type));
  Cutter cutter(lowering, plain_convention(lowering).cutting, false);
  Vec<Parcel> parcels(lowering.arena);
  cutter.cut(type, {}, {}, parcels);
  NodeId next = lowering.load(kI32, list, kWordAccess);
  if (lowering.module.align_of(type) > kRegisterBytes && type != kF128)
    next = lowering.binary(Op::And, lowering.offset(next, 7), -8);
  for (Parcel& parcel : parcels)
    parcel.value = lowering.load(parcel.type, std::exchange(next, lowering.offset(next, kRegisterBytes)), kWordAccess);
  lowering.store(next, list, kWordAccess);
  std::span<const Parcel> rest = parcels;
  return cutter.join(type, {}, rest);
}

}  // namespace

const VariadicList kList{kRegisterBytes, save_registers, start_list, take_from_list};

std::optional<NodeId> Aapcs::own_intrinsic(Lowering& lowering, const IntrinsicCall& call) const {
  const auto is = [&](std::string_view stem) { return is_named(call.name, stem); };
  const auto record = [&] { return frame_record(lowering, op::frame_record, frame_depth(lowering, call)); };
  if (is("llvm.frameaddress")) return record();
  if (is("llvm.returnaddress")) return lowering.load(kI32, lowering.offset(record(), kRegisterBytes), kWordAccess);
  if (is("llvm.addressofreturnaddress")) return lowering.offset(record(), kRegisterBytes);
  if (call.name.starts_with("llvm.arm.neon.aes") && has(lowering, feature::aes_erratum))
    unsupported("{} is not supported with the feature fix-cortex-a57-aes-1742098", call.name);
  if (is("llvm.sponentry")) return incoming_address(lowering, 0);
  if (is("llvm.eh.sjlj.setjmp")) return call_set_jump(lowering, op::set_jump, call.args[0], reg::r0, reg::r0);
  if (is("llvm.eh.sjlj.longjmp")) return lowering.make(op::long_jump, kVoid, {call.args[0]});
  if (is("llvm.arm.ldrex") || is("llvm.arm.ldrexd")) return load_exclusive(lowering, call, is("llvm.arm.ldrexd"));
  if (is("llvm.arm.strex") || is("llvm.arm.strexd")) return store_exclusive(lowering, call, is("llvm.arm.strexd"));
  if (call.name.starts_with("llvm.arm.smlald") || call.name.starts_with("llvm.arm.smlsld"))
    return accumulate_long(lowering, call);
  if (const std::optional<NodeId> result = lower_register_intrinsic(lowering, call)) return result;
  return lower_neon_intrinsic(lowering, call, "llvm.arm.neon.v");
}

}  // namespace tessera::arm
