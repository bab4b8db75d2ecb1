// Variadic arguments, and the intrinsics that look into the frame.
#include <algorithm>

#include "lower/addresses.h"
#include "lower/calling_state.h"
#include "machine/policy.h"
#include "support/error.h"
#include "targets/x86/encoder.h"
#include "targets/x86/lowering_hooks.h"

namespace tessera::x86 {
namespace {

// The fields of a va_list, and the register save area's two parts.
constexpr i64 kIntegerCursor = 0, kFloatCursor = 4, kOverflowArea = 8, kSaveArea = 16;
constexpr i64 kIntegersEnd = 48, kFloatsEnd = 176;
// From the first stack argument.
constexpr i32 kReturnAddress = -8, kSavedFramePointer = -16;
constexpr i64 kGuardOffset = 0x28;  // in the thread's control block

const Access kWord = Access::aligned(8), kHalfWord = Access::aligned(4);

NodeId take_from_overflow_area(Lowering& lowering, NodeId list, i64 size) {
  const NodeId field = lowering.offset(list, kOverflowArea);
  NodeId address = lowering.load(kI64, field, kWord);
  if (size > 8) address = lowering.binary(Op::And, lowering.offset(address, size - 1), -size);
  lowering.store(lowering.offset(address, size), field, kWord);
  return address;
}

// The address of the next argument, which takes `in_area` bytes of the save area or `on_stack` bytes of the stack.
NodeId take_argument(Lowering& lowering, NodeId list, bool is_integer, i64 in_area, i64 on_stack) {
  const BlockId saved = lowering.new_block();
  const BlockId overflowed = lowering.new_block();
  const BlockId found = lowering.new_block({kI64});
  const NodeId field = lowering.offset(list, is_integer ? kIntegerCursor : kFloatCursor);
  const NodeId cursor = lowering.load(kI32, field, kHalfWord);
  lowering.branch(lowering.compare(Op::Ule, cursor, (is_integer ? kIntegersEnd : kFloatsEnd) - in_area), {saved},
                  {overflowed}, 0.75F);
  lowering.enter(saved);
  lowering.store(lowering.binary(Op::Add, cursor, in_area), field, kHalfWord);
  const NodeId area = lowering.load(kI64, lowering.offset(list, kSaveArea), kWord);
  lowering.jump({found, {lowering.binary(Op::Add, area, lowering.convert(Op::ZExt, kI64, cursor))}});
  lowering.enter(overflowed);
  lowering.jump({found, {take_from_overflow_area(lowering, list, on_stack)}});
  lowering.resume(found);
  return lowering.parameter(found, 0);
}

NodeId frame_address(Lowering& lowering, i64 depth) {
  lowering.info.calling->needs_frame_pointer = true;
  lowering.info.frame_is_observed = true;
  NodeId frame = incoming_address(lowering, kSavedFramePointer);
  for (; depth > 0; --depth) frame = lowering.load(kI64, frame, kWord);
  return frame;
}

NodeId return_address(Lowering& lowering, i64 depth) {
  const NodeId place =
      depth == 0 ? incoming_address(lowering, kReturnAddress) : lowering.offset(frame_address(lowering, depth), 8);
  return lowering.load(kI64, place, kWord);
}

NodeId access_register(Lowering& lowering, const IntrinsicCall& call, std::string_view name) {
  const bool writes = call.args.size() > 1;
  if ((name == "rsp" || name == "esp") && !writes) return lowering.resize(Op::ZExt, call.type, stack_pointer(lowering));
  if ((name == "rbp" || name == "ebp") && !writes)
    return lowering.resize(Op::ZExt, call.type, frame_address(lowering, 0));
  if (name != "rsp") fail("{} of the register '{}' is not supported", call.name, name);
  set_stack_pointer(lowering, lowering.resize(Op::ZExt, kI64, call.args[1]));
  return {};
}

}  // namespace

void SystemV::enter_variadic(Lowering& lowering, const ArgumentPlacer& named) const {
  CallingState& state = *lowering.info.calling;
  if (state.convention->arguments.data() != plain_convention(lowering).arguments.data())
    fail("a variadic function with this calling convention is not supported");
  state.named_integers = named.registers_taken(kIntegerPiece);
  state.named_floats = named.registers_taken(kVectorPiece);
  state.register_save_area = lowering.info.slots.add({.align = 16, .size = kFloatsEnd});
  const auto save = [&](PieceKind kind, i32 offset, i32 bytes) {
    for (const Piece& piece : state.forwarded) {
      if (piece.kind != kind || piece.reg == reg::rax) continue;
      lowering.store(piece.value, lowering.make(Op::Slot, kI64, {}, SlotRef{state.register_save_area, offset}.imm()),
                     Access::aligned(bytes));
      offset += bytes;
    }
  };
  save(kIntegerPiece, static_cast<i32>(8 * state.named_integers), 8);
  if (lowering.info.global.attrs->no_implicit_float) return;
  const BlockId with_floats = lowering.new_block();
  const BlockId done = lowering.new_block();
  lowering.branch(lowering.compare(Op::Ne, state.forwarded.back().value, 0), {with_floats}, {done}, 0.25F);
  lowering.enter(with_floats);
  save(kVectorPiece, static_cast<i32>(kIntegersEnd + 16 * state.named_floats), 16);
  lowering.jump({done});
  lowering.resume(done);
}

void SystemV::start_list(Lowering& lowering, NodeId list) const {
  const CallingState& state = *lowering.info.calling;
  lowering.store(lowering.constant(kI32, i64{8} * state.named_integers), list, kHalfWord);
  lowering.store(lowering.constant(kI32, kIntegersEnd + i64{16} * state.named_floats),
                 lowering.offset(list, kFloatCursor), kHalfWord);
  lowering.store(incoming_address(lowering, static_cast<i32>(state.incoming_bytes)),
                 lowering.offset(list, kOverflowArea), kWord);
  lowering.store(lowering.slot_address(state.register_save_area), lowering.offset(list, kSaveArea), kWord);
}

// Each piece is fetched from where a call puts it.
NodeId SystemV::next_variadic(Lowering& lowering, Type type, NodeId list) const {
  if (type == kI128) return lowering.load(type, take_argument(lowering, list, true, 16, 16), kWord);
  Cutter cutter(lowering, plain_convention(lowering), false);
  Vec<Piece> pieces(lowering.arena);
  cutter.cut(type, {}, {}, pieces);
  for (Piece& piece : pieces) {
    const bool is_integer = piece.type.is_integer() && !piece.type.is_vector();
    const i64 on_stack = std::bit_ceil(std::max(piece.type.store_bytes(), 8U));
    const NodeId address = piece.kind == kExtendedPiece || on_stack > 16
                               ? take_from_overflow_area(lowering, list, on_stack)
                               : take_argument(lowering, list, is_integer, is_integer ? 8 : 16, on_stack);
    piece.value = lowering.load(piece.type, address, kWord);
  }
  std::span<const Piece> rest = pieces;
  return cutter.join(type, {}, rest);
}

std::optional<NodeId> SystemV::frame_intrinsic(Lowering& lowering, const IntrinsicCall& call) const {
  const auto is = [&](std::string_view stem) { return is_named(call.name, stem); };
  if (is("llvm.frameaddress")) return frame_address(lowering, frame_depth(lowering, call));
  if (is("llvm.returnaddress")) return return_address(lowering, frame_depth(lowering, call));
  if (is("llvm.addressofreturnaddress")) return incoming_address(lowering, kReturnAddress);
  if (is("llvm.eh.sjlj.setjmp")) return call_set_jump(lowering, op::set_jump, call.args[0], reg::rdi, reg::rax);
  if (is("llvm.eh.sjlj.longjmp") && lowering.info.policy->has_shadow_stack)
    fail("__builtin_longjmp is not supported with a shadow stack");
  if (is("llvm.eh.sjlj.longjmp")) return lowering.make(op::long_jump, kVoid, {call.args[0]});
  if (const auto name = register_named(lowering, call)) return access_register(lowering, call, *name);
  return std::nullopt;
}

void SystemV::call_stack_probe(Lowering& lowering, NodeId bytes) const {
  const Piece size{.type = kI64, .reg = reg::rax, .value = bytes};
  const SymbolId routine = library_symbol(lowering, lowering.info.policy->probe_function);
  append_call(lowering, lower_callee(lowering, routine), {&size, 1}, {},
              unit(reg::rax) | unit(reg::r10) | unit(reg::r11));
}

NodeId SystemV::load_stack_guard(Lowering& lowering) const {
  const bool kernel = lowering.info.options.code_model == CodeModel::Kernel;
  return lowering.load(kI64, lowering.constant(kI64, kGuardOffset),
                       {.align_log2 = 3, .is_volatile = true, .address_space = u16(kernel ? kGsSpace : kFsSpace)});
}

}  // namespace tessera::x86
