// Variadic arguments, and the intrinsics that look into the frame.
#include "lower/abi/calling_state.h"
#include "support/error.h"
#include "targets/s390x/abi.h"
#include "targets/s390x/lowering_hooks.h"

namespace tessera::s390x {
namespace {

// The fields of a va_list. Its register area is laid out as a caller's save area is.
constexpr i64 kIntegerCount = 0, kFloatCount = 8, kOverflowArea = 16, kRegisterArea = 24;
constexpr i32 kFirstInteger = 16, kFirstFloat = 128, kIntegerRegisters = 5, kFloatRegisters = 4;
constexpr i32 kReturnAddress = 112;  // in a save area

const Access kWordAccess = Access::aligned(8);

NodeId take_from_overflow_area(Lowering& lowering, NodeId list, i64 size) {
  const NodeId cursor = lowering.offset(list, kOverflowArea), next = lowering.load(kI64, cursor, kWordAccess);
  lowering.store(lowering.offset(next, size), cursor, kWordAccess);
  return next;
}

// The address of the next argument. What is smaller than a word lies at the word's end, but for a saved float.
NodeId take_argument(Lowering& lowering, NodeId list, const Parcel& parcel) {
  const bool is_float = parcel.type.is_float();
  const i64 padding = 8 - parcel.type.store_bytes();
  const BlockId saved = lowering.new_block();
  const BlockId overflowed = lowering.new_block();
  const BlockId found = lowering.new_block({kI64});
  const NodeId counter = lowering.offset(list, is_float ? kFloatCount : kIntegerCount);
  const NodeId count = lowering.load(kI64, counter, kWordAccess);
  lowering.branch(lowering.compare(Op::Ult, count, is_float ? kFloatRegisters : kIntegerRegisters), {saved},
                  {overflowed}, 0.75F);
  lowering.enter(saved);
  lowering.store(lowering.binary(Op::Add, count, 1), counter, kWordAccess);
  const NodeId area = lowering.load(kI64, lowering.offset(list, kRegisterArea), kWordAccess);
  const NodeId place = lowering.binary(Op::Add, area, lowering.binary(Op::Shl, count, 3));
  lowering.jump({found, {lowering.offset(place, is_float ? kFirstFloat : kFirstInteger + padding)}});
  lowering.enter(overflowed);
  lowering.jump({found, {lowering.offset(take_from_overflow_area(lowering, list, 8), padding)}});
  lowering.resume(found);
  return lowering.parameter(found, 0);
}

// The stack pointer on entry to this function, or to one that many calls further out.
NodeId save_area(Lowering& lowering, const IntrinsicCall& call) {
  const i64 depth = frame_depth(lowering, call);
  if (depth != 0 && !has_back_chain(lowering.info)) unsupported("{} of a caller needs the back chain", call.name);
  lowering.calling.frame.is_observed = true;
  NodeId area = incoming_address(lowering, -kSaveAreaBytes);
  for (i64 step = 0; step < depth; ++step) area = lowering.load(kI64, area, kWordAccess);
  return area;
}

NodeId return_address_place(Lowering& lowering, const IntrinsicCall& call) {
  lowering.calling.frame.has_calls = true;  // so that the prologue saves it
  return lowering.offset(save_area(lowering, call), kReturnAddress);
}

NodeId access_register(Lowering& lowering, const IntrinsicCall& call, std::string_view name) {
  if (name != "r15") unsupported("{} of the register '{}' is not supported", call.name, name);
  if (call.args.size() == 1)
    return lowering.resize(Op::ZExt, call.type, lowering.offset(stack_pointer(lowering), -kSaveAreaBytes));
  set_stack_pointer(lowering, lowering.offset(lowering.resize(Op::ZExt, kI64, call.args[1]), kSaveAreaBytes));
  return {};
}

void save_registers(Lowering& lowering, const ArgumentPlacer& named) {
  CallingState& state = lowering.calling;
  state.named_integers = named.registers_taken(kIntegerParcel);
  state.named_floats = named.registers_taken(kFloatParcel);
  state.register_save_area = lowering.info.slots.add({.align = 8, .size = kSaveAreaBytes});
  for (const Parcel& parcel : state.forwarded) {
    if (parcel.kind == kVectorParcel) continue;
    const i32 number = lowering.target[parcel.reg].encoding;
    const i32 offset = parcel.kind == kFloatParcel ? kFirstFloat + 4 * number : 8 * number;
    lowering.store(parcel.value, lowering.offset(lowering.slot_address(state.register_save_area), offset), kWordAccess);
  }
}

void start_list(Lowering& lowering, NodeId list) {
  const CallingState& state = lowering.calling;
  const NodeId integers = lowering.offset(list, kIntegerCount);
  lowering.store(lowering.constant(kI64, state.named_integers), integers, kWordAccess);
  const NodeId floats = lowering.offset(list, kFloatCount);
  lowering.store(lowering.constant(kI64, state.named_floats), floats, kWordAccess);
  const NodeId overflow = lowering.offset(list, kOverflowArea);
  lowering.store(incoming_address(lowering, static_cast<i32>(state.incoming_bytes)), overflow, kWordAccess);
  const NodeId saved = lowering.offset(list, kRegisterArea);
  lowering.store(lowering.slot_address(state.register_save_area), saved, kWordAccess);
}

// Each parcel is fetched from where a call puts it.
NodeId take_from_list(Lowering& lowering, Type type, NodeId list) {
  Cutter cutter(lowering, plain_convention(lowering).cutting, false);
  Vec<Parcel> parcels(lowering.arena);
  cutter.cut(type, {}, {}, parcels);
  for (Parcel& parcel : parcels) {
    if (parcel.kind == kHalfParcel) unsupported("va_arg of half is not supported");
    if (parcel.is_short_vector) parcel.type = kI64;
    const NodeId address = parcel.kind == kVectorParcel
                               ? take_from_overflow_area(lowering, list, parcel.type.store_bytes())
                               : take_argument(lowering, list, parcel);
    parcel.value = lowering.load(parcel.type, address, {});
  }
  std::span<const Parcel> rest = parcels;
  return cutter.join(type, {}, rest);
}

}  // namespace

const VariadicList kList{32, save_registers, start_list, take_from_list};

std::optional<NodeId> Elf::own_intrinsic(Lowering& lowering, const IntrinsicCall& call) const {
  const auto is = [&](std::string_view stem) { return is_named(call.name, stem); };
  if (is("llvm.frameaddress")) return save_area(lowering, call);
  if (is("llvm.returnaddress")) return lowering.load(kI64, return_address_place(lowering, call), kWordAccess);
  if (is("llvm.addressofreturnaddress")) return return_address_place(lowering, call);
  if (is("llvm.eh.sjlj.setjmp")) return call_set_jump(lowering, op::set_jump, call.args[0], reg::r2, reg::r2);
  if (is("llvm.eh.sjlj.longjmp"))
    return lowering.make(has_back_chain(lowering.info) ? op::chained_long_jump : op::long_jump, kVoid, {call.args[0]});
  if (const auto name = register_named(lowering, call)) return access_register(lowering, call, *name);
  return std::nullopt;
}

void Elf::call_stack_probe(Lowering& /*lowering*/, NodeId /*bytes*/) const {
  unsupported("stack probes through a function are not supported");
}

}  // namespace tessera::s390x
