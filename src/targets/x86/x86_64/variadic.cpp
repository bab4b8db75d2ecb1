// System V's variadic arguments.
#include <algorithm>

#include "lower/abi/calling_state.h"
#include "support/error.h"
#include "targets/x86/x86_64/abis.h"

namespace tessera::x86 {
namespace {

// The fields of a va_list, and the register save area's two parts.
constexpr i64 kIntegerCursor = 0, kFloatCursor = 4, kOverflowArea = 8, kSaveArea = 16;
constexpr i64 kIntegersEnd = 48, kFloatsEnd = 176;

const Access kLong = Access::aligned(8), kInt = Access::aligned(4);

NodeId take_from_overflow_area(Lowering& lowering, NodeId list, i64 size) {
  const NodeId field = lowering.offset(list, kOverflowArea);
  NodeId address = lowering.load(kI64, field, kLong);
  if (size > 8) address = lowering.binary(Op::And, lowering.offset(address, size - 1), -size);
  lowering.store(lowering.offset(address, size), field, kLong);
  return address;
}

// The address of the next argument, which takes `in_area` bytes of the save area or `on_stack` bytes of the stack.
NodeId take_argument(Lowering& lowering, NodeId list, bool is_integer, i64 in_area, i64 on_stack) {
  const BlockId saved = lowering.new_block();
  const BlockId overflowed = lowering.new_block();
  const BlockId found = lowering.new_block({kI64});
  const NodeId field = lowering.offset(list, is_integer ? kIntegerCursor : kFloatCursor);
  const NodeId cursor = lowering.load(kI32, field, kInt);
  lowering.branch(lowering.compare(Op::Ule, cursor, (is_integer ? kIntegersEnd : kFloatsEnd) - in_area), {saved},
                  {overflowed}, 0.75F);
  lowering.enter(saved);
  lowering.store(lowering.binary(Op::Add, cursor, in_area), field, kInt);
  const NodeId area = lowering.load(kI64, lowering.offset(list, kSaveArea), kLong);
  lowering.jump({found, {lowering.binary(Op::Add, area, lowering.convert(Op::ZExt, kI64, cursor))}});
  lowering.enter(overflowed);
  lowering.jump({found, {take_from_overflow_area(lowering, list, on_stack)}});
  lowering.resume(found);
  return lowering.parameter(found, 0);
}

void save_registers(Lowering& lowering, const ArgumentPlacer& named) {
  CallingState& state = lowering.calling;
  if (state.convention->arguments.data() != system_v_convention(0, true)->arguments.data())
    unsupported("a variadic function with this calling convention is not supported");
  state.named_integers = named.registers_taken(kIntegerParcel);
  const bool has_sse = lowering.is_legal(kF64);
  state.named_floats = has_sse ? named.registers_taken(kVectorParcel) : (kFloatsEnd - kIntegersEnd) / 16;
  state.register_save_area = lowering.info.slots.add(has_sse ? FrameSlot{.align = 16, .size = kFloatsEnd}
                                                             : FrameSlot{.align = kWord, .size = kIntegersEnd});
  const auto save = [&](ParcelKind kind, i32 offset, i32 bytes) {
    for (const Parcel& parcel : state.forwarded) {
      if (parcel.kind != kind || parcel.reg == reg::rax) continue;
      lowering.store(parcel.value, lowering.make(Op::Slot, kI64, {}, SlotRef{state.register_save_area, offset}.imm()),
                     Access::aligned(bytes));
      offset += bytes;
    }
  };
  save(kIntegerParcel, static_cast<i32>(8 * state.named_integers), 8);
  if (!has_sse) return;
  const BlockId with_floats = lowering.new_block();
  const BlockId done = lowering.new_block();
  lowering.branch(lowering.compare(Op::Ne, state.forwarded.back().value, 0), {with_floats}, {done}, 0.25F);
  lowering.enter(with_floats);
  save(kVectorParcel, static_cast<i32>(kIntegersEnd + 16 * state.named_floats), 16);
  lowering.jump({done});
  lowering.resume(done);
}

void start_list(Lowering& lowering, NodeId list) {
  const CallingState& state = lowering.calling;
  lowering.store(lowering.constant(kI32, i64{8} * state.named_integers), list, kInt);
  const NodeId floats = lowering.offset(list, kFloatCursor);
  lowering.store(lowering.constant(kI32, kIntegersEnd + i64{16} * state.named_floats), floats, kInt);
  const NodeId overflow = lowering.offset(list, kOverflowArea);
  lowering.store(incoming_address(lowering, static_cast<i32>(state.incoming_bytes)), overflow, kLong);
  const NodeId saved = lowering.offset(list, kSaveArea);
  lowering.store(lowering.slot_address(state.register_save_area), saved, kLong);
}

// Each parcel is fetched from where a call puts it.
NodeId take_from_list(Lowering& lowering, Type type, NodeId list) {
  if (type == kI128) return lowering.load(type, take_argument(lowering, list, true, 16, 16), kLong);
  Cutter cutter(lowering, system_v_convention(lowering.info.features, true)->cutting, false);
  Vec<Parcel> parcels(lowering.arena);
  cutter.cut(type, {}, {}, parcels);
  for (Parcel& parcel : parcels) {
    const bool is_integer = parcel.type.is_integer() && !parcel.type.is_vector();
    const i64 on_stack = std::bit_ceil(std::max(parcel.type.store_bytes(), 8U));
    const NodeId address = parcel.kind == kExtendedParcel || on_stack > 16
                               ? take_from_overflow_area(lowering, list, on_stack)
                               : take_argument(lowering, list, is_integer, is_integer ? 8 : 16, on_stack);
    parcel.value = lowering.load(parcel.type, address, kLong);
  }
  std::span<const Parcel> rest = parcels;
  return cutter.join(type, {}, rest);
}

}  // namespace

const VariadicList kSystemVList{24, save_registers, start_list, take_from_list};

}  // namespace tessera::x86
