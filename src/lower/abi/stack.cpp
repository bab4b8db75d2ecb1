// Allocas, the stack pointer and the intrinsics that concern the frame.
//
// The area for outgoing arguments always lies at the stack pointer, so dynamic allocations start just above it.
#include <algorithm>

#include "lower/abi/addresses.h"
#include "lower/abi/calling_state.h"
#include "lower/abi/calls.h"
#include "lower/hooks.h"
#include "support/error.h"

namespace tessera {
namespace {

// Allocas past this are dynamic, which keeps every offset in a frame within 32 bits.
constexpr u64 kMaxStaticBytes = u64{1} << 30;
constexpr u32 kMaxStaticAlign = u32{1} << 16;

NodeId area_address(Lowering& lowering, SlotId& area, FrameSlot::Kind kind, i32 offset) {
  if (!area) area = lowering.info.slots.add({.kind = kind, .align = lowering.target.pointer.store_bytes()});
  return lowering.make(Op::Slot, lowering.target.pointer, {}, SlotRef{area, offset}.imm());
}

NodeId current_address(Lowering& lowering, NodeId slot) {
  return lowering.make(lowering.target.lowering->facts.current_address, lowering.target.pointer, {slot});
}

Access volatile_word(const Lowering& lowering) {
  Access access = Access::aligned(lowering.target.pointer.store_bytes());
  access.is_volatile = true;
  return access;
}

// Moves the stack pointer down a page at a time. Each probe only reads, since the last may touch live data.
void descend_with_probes(Lowering& lowering, NodeId top, NodeId bottom) {
  const Type word = lowering.target.pointer;
  const i64 interval = lowering.info.policy.probe_interval;
  const auto step_to = [&](NodeId address) {
    set_stack_pointer(lowering, address);
    lowering.load(word, address, volatile_word(lowering));
  };
  const BlockId test = lowering.new_block({word});
  const BlockId step = lowering.new_block();
  const BlockId done = lowering.new_block();
  lowering.load(word, top, volatile_word(lowering));
  lowering.jump({test, {top}});
  lowering.enter(test);
  const NodeId reached = lowering.parameter(test, 0);
  lowering.branch(lowering.compare(Op::Ugt, lowering.binary(Op::Sub, reached, bottom), interval), {step}, {done});
  lowering.enter(step);
  const NodeId next = lowering.offset(reached, -interval);
  step_to(next);
  lowering.jump({test, {next}});
  lowering.resume(done);
  step_to(bottom);
}

NodeId allocate_dynamically(Lowering& lowering, NodeId size, i64 align) {
  const LoweringHooks& hooks = *lowering.target.lowering;
  const Policy& policy = lowering.info.policy;
  const i64 granule = policy.stack_align;
  const i64 slack = std::max(align, granule) - granule;
  const NodeId bytes = lowering.binary(Op::And, lowering.offset(size, slack + granule - 1), -granule);
  const NodeId top = stack_pointer(lowering);
  const NodeId bottom = lowering.binary(Op::Sub, top, bytes);
  if (policy.probe_stack && policy.probe_function.empty()) {
    descend_with_probes(lowering, top, bottom);
  } else {
    if (policy.probe_stack) hooks.call_stack_probe(lowering, bytes);
    set_stack_pointer(lowering, bottom);
  }
  SlotId& area = lowering.calling.above_outgoing;
  const NodeId start = current_address(lowering, area_address(lowering, area, FrameSlot::Kind::Outgoing, 0));
  return slack == 0 ? start : lowering.binary(Op::And, lowering.offset(start, align - 1), -align);
}

// That of the vector registers' slots, which are made after the frame is settled.
u32 spill_align(const Lowering& lowering) {
  const auto is_wide = [&](const Node& node) {
    return (node.type.is_vector() || node.type == kF128) && lowering.is_legal(node.type);
  };
  return std::ranges::any_of(lowering.graph().nodes, is_wide) ? lowering.target.widest_spill_align : 1;
}

}  // namespace

NodeId Lowering::temporary(u64 size, u32 align) {
  const u32 kept = info.policy.stack_align;
  if (align <= kept || !calling.aligns_by_hand) return slot_address(info.slots.add({.align = align, .size = size}));
  const NodeId room = slot_address(info.slots.add({.align = kept, .size = size + align - kept}));
  return binary(Op::And, offset(room, align - kept), -i64{align});
}

NodeId incoming_address(Lowering& lowering, i32 offset) {
  return area_address(lowering, lowering.calling.incoming, FrameSlot::Kind::Incoming, offset);
}

NodeId outgoing_address(Lowering& lowering, i32 offset) {
  return area_address(lowering, lowering.calling.outgoing, FrameSlot::Kind::Outgoing, offset);
}

void store_at_home(Lowering& lowering, NodeId value, i32 offset) {
  lowering.calling.frame.home_bytes = std::max<u32>(lowering.calling.frame.home_bytes, -offset);
  lowering.store(value, incoming_address(lowering, offset), Access::aligned(lowering.target.pointer.store_bytes()));
}

NodeId stack_pointer(Lowering& lowering) { return current_address(lowering, outgoing_address(lowering, 0)); }

void set_stack_pointer(Lowering& lowering, NodeId address) {
  lowering.calling.frame.has_dynamic_stack = true;
  lowering.make(lowering.target.lowering->facts.set_stack_pointer, kVoid, {address});
}

NodeId lower_alloca(Lowering& lowering, const AllocaInfo& alloca, NodeId count, bool in_entry_block) {
  u64& total = lowering.calling.alloca_bytes;
  if (in_entry_block && lowering[count].op == Op::Const && alloca.align <= kMaxStaticAlign) {
    const u128 size = u128{lowering[count].unsigned_imm()} * alloca.element_size;
    if (total + size + alloca.align <= kMaxStaticBytes) {
      total += size + alloca.align;
      const u32 slot = lowering.info.slots.size();
      const NodeId address = lowering.temporary(std::max<u64>(size, 1), alloca.align);
      lowering.info.slots[SlotId(slot)].has_array = alloca.has_array;
      return address;
    }
  }
  const NodeId elements = lowering.resize(Op::ZExt, lowering.target.pointer, count);
  return allocate_dynamically(lowering, lowering.binary(Op::Mul, elements, static_cast<i64>(alloca.element_size)),
                              alloca.align);
}

void LoweringHooks::call_stack_probe(Lowering& lowering, NodeId /*bytes*/) const {
  unsupported("stack probes through '{}' are not supported", lowering.info.policy.probe_function);
}

void write_trampoline(Lowering& lowering, NodeId address, std::initializer_list<NodeId> parts) {
  if (lowering.info.options.for_jit) unsupported("llvm.init.trampoline is not supported in the JIT");
  lowering.calling.runs_code_on_stack = true;
  i64 offset = 0;
  for (const NodeId part : parts) {
    lowering.store(part, lowering.offset(address, offset), {});
    offset += lowering.type_of(part).store_bytes();
  }
}

void settle_frame(Lowering& lowering) {
  FunctionInfo& info = lowering.info;
  CallingState& state = lowering.calling;
  FrameNeeds& frame = state.frame;
  const u32 kept = info.policy.stack_align;
  if (info.global.attrs->naked) return;

  const u32 outgoing_align = std::max(kept, state.outgoing ? info.slots[state.outgoing].align : 1);
  if (state.above_outgoing) {
    frame.outgoing_bytes = align_up(frame.outgoing_bytes, outgoing_align);
    info.slots[state.above_outgoing].offset = static_cast<i64>(frame.outgoing_bytes);
  }
  u32 align = std::max(kept, info.global.attrs->stack_align);
  for (const FrameSlot& slot : info.slots) align = std::max(align, slot.align);
  if (kept < info.target.lowering->facts.stack_align) align = std::max(align, spill_align(lowering));
  if (align > kept || info.policy.force_realignment || info.global.attrs->stack_align != 0) frame.stack_align = align;

  const FramePointer wanted = info.policy.frame_pointer;
  frame.has_frame_pointer = state.needs_frame_pointer || frame.has_dynamic_stack || frame.stack_align != 0 ||
                            wanted == FramePointer::All || (wanted == FramePointer::NonLeaf && frame.has_calls);
  if (frame.has_frame_pointer || wanted != FramePointer::None) {
    const UnitMask units = info.target[info.policy.frame_register].units;
    if ((state.named_by_assembly & units) != 0) unsupported("inline assembly claims the frame pointer's register");
    state.registers.reserved |= units;
  }
}

// To the allocator it is a call that keeps only the frame pointer, since a longjmp restores no more.
NodeId call_set_jump(Lowering& lowering, Op routine, NodeId buffer, Reg for_buffer, Reg for_result) {
  const Convention& standard = plain_convention(lowering);
  FunctionInfo& info = lowering.info;
  if (info.policy.marks_targets || info.policy.has_shadow_stack)
    unsupported("__builtin_setjmp is not supported where control flow is protected");
  const Parcel argument{.type = info.target.pointer, .reg = for_buffer, .value = buffer};
  Parcel result{.type = kI32, .reg = for_result};
  const UnitMask kept = info.target[info.policy.frame_register].units;
  append_call(lowering, lowering.make(routine, info.target.pointer, {}), {&argument, 1}, {&result, 1},
              (standard.clobbered | standard.callee_saved) & ~kept);
  info.sites.back().restores_base_pointer = true;
  lowering.calling.needs_frame_pointer = true;
  FrameNeeds& frame = lowering.calling.frame;
  frame.is_observed = frame.calls_returns_twice = frame.saves_all_registers = true;
  return result.value;
}

i64 frame_depth(const Lowering& lowering, const IntrinsicCall& call) {
  constexpr i64 kMaxDepth = 1 << 16;
  const std::optional<i64> depth = call.args.empty() ? 0 : lowering.constant_value(call.args[0]);
  if (!depth || *depth < 0 || *depth > kMaxDepth) fail("{} needs a constant depth of at most {}", call.name, kMaxDepth);
  return *depth;
}

NodeId frame_record(Lowering& lowering, Op own_record, i64 depth) {
  const Type word = lowering.target.pointer;
  lowering.calling.needs_frame_pointer = true;
  lowering.calling.frame.is_observed = true;
  NodeId record = lowering.make(own_record, word, {});
  for (; depth > 0; --depth) record = lowering.load(word, record, Access::aligned(word.store_bytes()));
  return record;
}

std::optional<std::string_view> register_named(const Lowering& lowering, const IntrinsicCall& call) {
  const auto is = [&](std::string_view stem) { return is_named(call.name, stem); };
  if (!is("llvm.read_register") && !is("llvm.read_volatile_register") && !is("llvm.write_register"))
    return std::nullopt;
  const u64 index = lowering.constant_value(call.args[0]).value_or(-1);
  const std::string_view name = index < call.strings.size() ? call.strings[index] : "";
  return name.substr(0, name.find('\0'));  // some front ends write a C string
}

std::optional<NodeId> lower_frame_intrinsic(Lowering& lowering, const IntrinsicCall& call) {
  const std::string_view name = call.name;
  const LoweringHooks& hooks = *lowering.target.lowering;
  const Type word = lowering.target.pointer;
  if (is_named(name, "llvm.va_start")) {
    if (!lowering.calling.register_save_area) fail("llvm.va_start is called in a function that is not variadic");
    lowering.calling.convention->list->start(lowering, call.args[0]);
    return NodeId();
  }
  if (is_named(name, "llvm.va_copy")) {
    const Access access = Access::aligned(word.store_bytes());
    const i64 bytes = lowering.calling.convention->list->bytes;
    copy_memory(lowering, call.args[0], call.args[1], lowering.constant(word, bytes), access, access);
    return NodeId();
  }
  if (is_named(name, "llvm.eh.dwarf.cfa")) {
    const NodeId distance = lowering.resize(Op::SExt, word, call.args[0]);
    return lowering.binary(Op::Add, incoming_address(lowering, 0), distance);
  }
  if (is_named(name, "llvm.thread.pointer")) return hooks.addresses.thread_pointer(lowering);
  if (name == "llvm.adjust.trampoline") return call.args[0];
  if (name.starts_with("llvm.lifetime.") || is_named(name, "llvm.va_end")) return NodeId();
  if (is_named(name, "llvm.stacksave")) return stack_pointer(lowering);
  if (is_named(name, "llvm.stackrestore")) {
    set_stack_pointer(lowering, call.args[0]);
    return NodeId();
  }
  if (is_named(name, "llvm.get.dynamic.area.offset")) {
    SlotId& area = lowering.calling.above_outgoing;
    const NodeId start = current_address(lowering, area_address(lowering, area, FrameSlot::Kind::Outgoing, 0));
    return lowering.resize(Op::ZExt, call.type, lowering.binary(Op::Sub, start, stack_pointer(lowering)));
  }
  if (name == "llvm.eh.unwind.init") {
    lowering.calling.frame.saves_all_registers = true;
    return NodeId();
  }
  if (is_named(name, "llvm.stackguard")) return load_stack_guard(lowering);
  return hooks.own_intrinsic(lowering, call);
}

}  // namespace tessera
