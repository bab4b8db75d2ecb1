// Variadic arguments, and the intrinsics that look into the frame.
#include <utility>

#include "lower/abi/addresses.h"
#include "lower/abi/calling_state.h"
#include "support/error.h"
#include "targets/x86/composed_intrinsics.h"
#include "targets/x86/encoder.h"
#include "targets/x86/lowering_hooks.h"

namespace tessera::TESSERA_MODE {
namespace {

// From the first stack argument.
constexpr i32 kReturnAddress = -kWord, kSavedFramePointer = -2 * kWord;

const Access kWordAccess = Access::aligned(kWord);

// Windows keeps no chain of frames.
NodeId frame_address(Lowering& lowering, const X86Lowering& hooks, i64 depth) {
  if (depth != 0 && is_windows(lowering.info))
    unsupported("the address of a caller's frame is not supported on Windows");
  lowering.calling.needs_frame_pointer = true;
  lowering.calling.frame.is_observed = true;
  NodeId frame = hooks.frame_pointer_value(lowering);
  for (; depth > 0; --depth) frame = lowering.load(kPointer, frame, kWordAccess);
  return frame;
}

NodeId return_address(Lowering& lowering, const X86Lowering& hooks, i64 depth) {
  if (depth != 0 && is_windows(lowering.info)) return lowering.constant(kPointer, 0);
  const NodeId place = depth == 0 ? incoming_address(lowering, kReturnAddress)
                                  : lowering.offset(frame_address(lowering, hooks, depth), kWord);
  return lowering.load(kPointer, place, kWordAccess);
}

NodeId access_register(Lowering& lowering, const X86Lowering& hooks, const IntrinsicCall& call, std::string_view name) {
  const bool writes = call.args.size() > 1;
  if ((name == "rsp" || name == "esp") && !writes) return lowering.resize(Op::ZExt, call.type, stack_pointer(lowering));
  if ((name == "rbp" || name == "ebp") && !writes)
    return lowering.resize(Op::ZExt, call.type, frame_address(lowering, hooks, 0));
  const bool is_stack = name == (kLongMode ? "rsp" : "esp");
  if (!is_stack && name != (kLongMode ? "rbp" : "ebp"))
    unsupported("{} of the register '{}' is not supported", call.name, name);
  (is_stack ? set_stack_pointer : set_frame_pointer)(lowering, lowering.resize(Op::ZExt, kPointer, call.args[1]));
  return {};
}

// The code loads the chain into the register for `nest`, and jumps.
NodeId init_trampoline(Lowering& lowering, const X86Lowering& hooks, Nodes args) {
  const auto code = [&](Type type, i64 bytes) { return lowering.constant(type, bytes); };
  if (lowering.info.policy.marks_targets) unsupported("llvm.init.trampoline is not supported with branch tracking");
  if (kLongMode) {
    // movabsq $function, %r11; movabsq $chain, %r10; jmpq *%r11
    write_trampoline(lowering, args[0],
                     {code(kI16, 0xBB49), args[1], code(kI16, 0xBA49), args[2], code(kI16, 0xFF41), code(kI8, 0xE3)});
    return {};
  }
  const Node& function = lowering[bare_symbol_in(lowering, args[1])];
  const bool is_known = function.op == Op::Address && lowering.module.is_global(function.symbol().id);
  const Convention* convention =
      is_known ? hooks.convention(lowering.module[function.symbol().id].convention, lowering.info.features, false)
               : nullptr;
  if (convention == nullptr) unsupported("llvm.init.trampoline is not supported for this function");
  // movl $chain, %nest; jmp function
  const NodeId distance = lowering.binary(Op::Sub, args[1], lowering.offset(args[0], 10));
  write_trampoline(lowering, args[0],
                   {code(kI8, 0xB8 + index_of(convention->nest)), args[2], code(kI8, 0xE9), distance});
  return {};
}

NodeId set_rounding(Lowering& lowering, NodeId mode) {
  lowering.make(op::set_x87_rounding, kVoid, {mode});
  if ((lowering.info.features & kHasSse) != 0) lowering.make(op::set_sse_rounding, kVoid, {mode});
  return {};
}

// Arguments that came in registers join the others, in the homes that the caller has left for them.
void save_registers(Lowering& lowering, const ArgumentPlacer& named) {
  CallingState& state = lowering.calling;
  state.register_save_area = lowering.info.slots.add({.kind = FrameSlot::Kind::Incoming});
  i32 offset = static_cast<i32>(state.incoming_bytes - state.convention->home_bytes +
                                kWord * named.registers_taken(kIntegerParcel));
  lowering.info.slots[state.register_save_area].offset = offset;
  for (const Parcel& parcel : state.forwarded)
    if (parcel.kind == kIntegerParcel)
      lowering.store(parcel.value, incoming_address(lowering, std::exchange(offset, offset + kWord)), kWordAccess);
}

void start_list(Lowering& lowering, NodeId list) {
  lowering.store(lowering.slot_address(lowering.calling.register_save_area), list, kWordAccess);
}

NodeId take_from_list(Lowering& lowering, Type type, NodeId list) {
  Cutter cutter(lowering, convention_for(lowering, lowering.info.global.convention, true).cutting, false);
  Vec<Parcel> parcels(lowering.arena);
  cutter.cut(type, {}, {}, parcels);
  NodeId address = lowering.load(kPointer, list, kWordAccess);
  if (const i64 align = type.is_composite() ? 0 : type.total_bits() / 8;
      !kLongMode && (type.is_vector() ? is_aligned_vector(type) : align == 16))
    address = lowering.binary(Op::And, lowering.offset(address, align - 1), -align);
  for (Parcel& parcel : parcels) {
    parcel.value = lowering.load(parcel.type, address, kWordAccess);
    address = lowering.offset(address, static_cast<i64>(align_up(parcel.type.store_bytes(), kWord)));
  }
  lowering.store(address, list, kWordAccess);
  std::span<const Parcel> rest = parcels;
  return cutter.join(type, {}, rest);
}

}  // namespace

const VariadicList kPointerList{kWord, save_registers, start_list, take_from_list};

NodeId X86Lowering::frame_pointer_value(Lowering& lowering) const {
  return incoming_address(lowering, kSavedFramePointer);
}

std::optional<NodeId> X86Lowering::own_intrinsic(Lowering& lowering, const IntrinsicCall& call) const {
  const auto is = [&](std::string_view stem) { return is_named(call.name, stem); };
  if (is("llvm.frameaddress")) return frame_address(lowering, *this, frame_depth(lowering, call));
  if (is("llvm.returnaddress")) return return_address(lowering, *this, frame_depth(lowering, call));
  if (call.name == "llvm.init.trampoline") return init_trampoline(lowering, *this, call.args);
  if (call.name == "llvm.set.rounding") return set_rounding(lowering, call.args[0]);
  if (is("llvm.addressofreturnaddress")) return incoming_address(lowering, kReturnAddress);
  if (is("llvm.eh.sjlj.setjmp")) return call_set_jump(lowering, op::set_jump, call.args[0], reg::rdi, reg::rax);
  if (is("llvm.eh.sjlj.longjmp") && lowering.info.policy.has_shadow_stack)
    unsupported("__builtin_longjmp is not supported with a shadow stack");
  if (is("llvm.eh.sjlj.longjmp")) return lowering.make(op::long_jump, kVoid, {call.args[0]});
  if (const auto name = register_named(lowering, call)) return access_register(lowering, *this, call, *name);
  return std::nullopt;
}

void X86Lowering::call_stack_probe(Lowering& lowering, NodeId bytes) const {
  const Parcel size{.type = kPointer, .reg = reg::rax, .value = bytes};
  const SymbolId routine = library_symbol(lowering, lowering.info.policy.probe_function);
  append_call(lowering, bare_symbol(lowering, routine), {&size, 1}, {},
              unit(reg::rax) | unit(reg::r10) | unit(reg::r11));
}

NodeId X86Addresses::load_from_thread(Lowering& lowering, std::string_view reg, NodeId offset, Access access) const {
  if (reg.empty()) reg = lowering.info.options.code_model == CodeModel::Kernel || !kLongMode ? "gs" : "fs";
  if (reg != "fs" && reg != "gs") return AddressHooks::load_from_thread(lowering, reg, offset, access);
  access.address_space = reg == "gs" ? kGsSpace : kFsSpace;
  return lowering.load(kPointer, offset, access);
}

}  // namespace tessera::TESSERA_MODE
