// Variadic arguments, and the intrinsics that look into the frame.
#include <algorithm>

#include "families/neon_intrinsics.h"
#include "lower/abi/calling_state.h"
#include "support/error.h"
#include "targets/aarch64/lowering_hooks.h"

namespace tessera::aarch64 {
namespace {

// The fields of a va_list. Each cursor is negative, and counts from the end of its part of the save area.
constexpr i64 kStack = 0, kIntegersEnd = 8, kFloatsEnd = 16, kIntegerCursor = 24, kFloatCursor = 28;
constexpr i32 kArgumentRegisters = 8;

const Access kWordAccess = Access::aligned(8), kHalfWordAccess = Access::aligned(4);

// The save area holds the vector registers, and then the integer ones.
i32 float_bytes(const CallingState& state) { return 16 * (kArgumentRegisters - static_cast<i32>(state.named_floats)); }
i32 integer_bytes(const CallingState& state) {
  return 8 * (kArgumentRegisters - static_cast<i32>(state.named_integers));
}
NodeId in_save_area(Lowering& lowering, i32 offset) {
  return lowering.make(Op::Slot, kI64, {}, SlotRef{lowering.calling.register_save_area, offset}.imm());
}

NodeId round_up(Lowering& lowering, NodeId value) {
  return lowering.binary(Op::And, lowering.binary(Op::Add, value, 15), -16);
}

// The address of the next parcel, where a call puts it.
NodeId take_parcel(Lowering& lowering, NodeId list, const Parcel& parcel) {
  const bool is_integer = (parcel.kind & (kIntegerParcel | kNarrowParcel)) != 0,
             is_wide = parcel.type.store_bytes() > 8;
  const BlockId saved = lowering.new_block(), stacked = lowering.new_block(), found = lowering.new_block({kI64});
  const NodeId field = lowering.offset(list, is_integer ? kIntegerCursor : kFloatCursor);
  NodeId cursor = lowering.load(kI32, field, kHalfWordAccess);
  if (parcel.starts_split) lowering.store(cursor = round_up(lowering, cursor), field, kHalfWordAccess);
  lowering.branch(lowering.compare(Op::Slt, cursor, 0), {saved}, {stacked}, 0.75F);

  lowering.enter(saved);
  lowering.store(lowering.binary(Op::Add, cursor, is_integer ? 8 : 16), field, kHalfWordAccess);
  const NodeId end = lowering.load(kI64, lowering.offset(list, is_integer ? kIntegersEnd : kFloatsEnd), kWordAccess);
  lowering.jump({found, {lowering.binary(Op::Add, end, lowering.convert(Op::SExt, kI64, cursor))}});

  lowering.enter(stacked);
  NodeId address = lowering.load(kI64, list, kWordAccess);
  if (is_wide || parcel.starts_split) address = round_up(lowering, address);
  lowering.store(lowering.offset(address, is_wide ? 16 : 8), list, kWordAccess);
  lowering.jump({found, {address}});
  lowering.resume(found);
  return lowering.parameter(found, 0);
}

NodeId return_address(Lowering& lowering, i64 depth) {
  const NodeId address =
      lowering.load(kI64, lowering.offset(frame_record(lowering, op::frame_record, depth), 8), kWordAccess);
  return lowering.make(op::stripped, kI64, {address});
}

// ldr x15, .+16; ldr x17, .+20; br x17; then padding, the chain and the function.
NodeId init_trampoline(Lowering& lowering, Nodes args) {
  constexpr i64 kBytes = 32;
  const auto code = [&](u32 bits) { return lowering.constant(kI32, bits); };
  write_trampoline(lowering, args[0],
                   {code(0x5800008F), code(0x580000B1), code(0xD61F0220), code(0), args[2], args[1]});
  const NodeId bounds[] = {args[0], lowering.offset(args[0], kBytes)};
  return call_library(lowering, "__clear_cache", kVoid, bounds);
}

NodeId access_register(Lowering& lowering, const IntrinsicCall& call, std::string_view name) {
  const bool writes = call.args.size() > 1;
  if (name == "sp" && !writes) return lowering.resize(Op::ZExt, call.type, stack_pointer(lowering));
  if ((name == "fp" || name == "x29") && !writes)
    return lowering.resize(Op::ZExt, call.type, frame_record(lowering, op::frame_record, 0));
  if (name != "sp") return access_system_register(lowering, call, name);
  set_stack_pointer(lowering, lowering.resize(Op::ZExt, kI64, call.args[1]));
  return {};
}

void save_registers(Lowering& lowering, const ArgumentPlacer& named) {
  CallingState& state = lowering.calling;
  state.named_integers = named.registers_taken(kIntegerParcel);
  state.named_floats = lowering.is_legal(kF64) ? named.registers_taken(kVectorParcel) : kArgumentRegisters;
  state.register_save_area = lowering.info.slots.add(
      {.align = 16, .size = static_cast<u64>(std::max(16, float_bytes(state) + integer_bytes(state)))});
  i32 offset = 0;
  for (const ParcelKind kind : {kVectorParcel, kIntegerParcel}) {
    for (const Parcel& parcel : state.forwarded) {
      if (parcel.kind != kind || parcel.reg == state.convention->result_address) continue;
      lowering.store(parcel.value, in_save_area(lowering, offset), Access::aligned(parcel.type.store_bytes()));
      offset += static_cast<i32>(parcel.type.store_bytes());
    }
  }
}

void start_list(Lowering& lowering, NodeId list) {
  const CallingState& state = lowering.calling;
  const auto set = [&](i64 field, NodeId value) {
    lowering.store(value, lowering.offset(list, field), kHalfWordAccess);
  };
  set(kStack, incoming_address(lowering, static_cast<i32>(state.incoming_bytes)));
  set(kIntegersEnd, in_save_area(lowering, float_bytes(state) + integer_bytes(state)));
  set(kFloatsEnd, in_save_area(lowering, float_bytes(state)));
  set(kIntegerCursor, lowering.constant(kI32, -integer_bytes(state)));
  set(kFloatCursor, lowering.constant(kI32, -float_bytes(state)));
}

NodeId take_from_list(Lowering& lowering, Type type, NodeId list) {
  if (type.is_composite()) unsupported("va_arg of the type {} is not supported", lowering.module.type_name(type));
  Cutter cutter(lowering, plain_convention(lowering).cutting, false);
  Vec<Parcel> parcels(lowering.arena);
  cutter.cut(type, {}, {}, parcels);
  for (Parcel& parcel : parcels)
    parcel.value = lowering.load(parcel.type, take_parcel(lowering, list, parcel), kWordAccess);
  std::span<const Parcel> rest = parcels;
  return cutter.join(type, {}, rest);
}

}  // namespace

const VariadicList kList{32, save_registers, start_list, take_from_list};

std::optional<NodeId> Aapcs::own_intrinsic(Lowering& lowering, const IntrinsicCall& call) const {
  const auto is = [&](std::string_view stem) { return is_named(call.name, stem); };
  if (is("llvm.frameaddress")) return frame_record(lowering, op::frame_record, frame_depth(lowering, call));
  if (is("llvm.returnaddress")) return return_address(lowering, frame_depth(lowering, call));
  if (is("llvm.addressofreturnaddress")) return lowering.offset(frame_record(lowering, op::frame_record, 0), 8);
  if (call.name == "llvm.init.trampoline") return init_trampoline(lowering, call.args);
  if (is("llvm.sponentry")) return incoming_address(lowering, 0);
  if (const auto name = register_named(lowering, call)) return access_register(lowering, call, *name);
  return lower_neon_intrinsic(lowering, call, "llvm.aarch64.neon.");
}

}  // namespace tessera::aarch64
