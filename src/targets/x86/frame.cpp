// x86 frames. From the top: the return address, room for a tail call's arguments, the frame pointer if there is one,
// pushed registers, saved xmm registers, padding for realignment, the locals, and the outgoing arguments.
//
// Windows undoes a prologue from the frame pointer on, so there that points below the saved registers.
#include "targets/x86/frame.h"

#include <algorithm>
#include <string>

#include "finish/frame/probes.h"
#include "finish/frame/unwind.h"
#include "support/error.h"
#include "targets/x86/encoder.h"
#include "targets/x86/lowering_hooks.h"

namespace tessera::TESSERA_MODE {
namespace {

using reg::rax, reg::rbp, reg::rsp;

constexpr u64 kStackAlign = 16, kRedZone = 128, kMostPopped = 0xffff, kMostSavedBytes = 1024;

Operand use(Reg reg) { return Operand::physical(reg); }
Operand def(Reg reg) { return Operand::physical(reg, Operand::kDef); }
Operand tied(Reg reg) { return Operand::physical(reg, Operand::kTied); }
Operand number(i64 value) { return Operand::immediate(value); }

// Masks by register number.
u32 pushed_registers(const FunctionInfo& info, const Frame& frame) {
  const UnitMask base = info.registers().base_pointer == Reg::None ? 0 : unit(info.registers().base_pointer);
  return (frame.saved | base) & (unit(reg::xmm0) - 1) & ~(info.frame().has_frame_pointer ? unit(rbp) : 0);
}
u32 saved_vectors(const Frame& frame) { return frame.saved & ~(unit(reg::xmm0) - 1); }
// Windows's convention keeps only the lower halves.
u64 vector_bytes(const FunctionInfo& info) {
  return (info.features & feature::avx) != 0 && (info.registers().callee_saved & unit(reg::xmm5)) != 0 ? 32 : 16;
}

// The depth of the lowest saved register.
u64 saves_depth(const FunctionInfo& info, const Frame& frame) {
  const u32 vectors = saved_vectors(frame);
  return vectors == 0 ? frame.pushed : align_up(frame.pushed, 16) + vector_bytes(info) * std::popcount(vectors);
}

i64 frame_pointer_depth(const FunctionInfo& info, const Frame& frame) {
  return is_windows(info) ? static_cast<i64>(align_up(saves_depth(info, frame), kStackAlign))
                          : 2 * kWord + info.frame().home_bytes;
}

bool is_handler(const FunctionInfo& info) { return info.global.convention == CallingConv::X86Interrupt; }

// As in llc, that is any handler with the feature, outside a kernel. The last mention of a feature counts.
bool serves_user_interrupts(const FunctionInfo& info) {
  const std::string features =
      fmt::format("{},{}", info.global.attrs->find("target-features").value_or(""), info.options.features);
  const size_t mention = features.rfind("uintr");
  return kLongMode && info.options.code_model != CodeModel::Kernel && mention != std::string::npos &&
         (mention == 0 || features[mention - 1] != '-');
}

bool has_red_zone(const FunctionInfo& info) {
  return kLongMode && !info.global.attrs->no_red_zone && !is_windows(info) &&
         info.global.convention != CallingConv::Win64 && !is_handler(info);
}

bool locals_use_frame_pointer(const FunctionInfo& info) {
  return info.frame().has_frame_pointer && info.frame().stack_align == 0;
}

class FrameCode final : StackDescent {
 public:
  FrameCode(const MachineFunction& function, const Frame& frame, Vec<Inst>& out)
      : StackDescent(function.info),
        function_(function),
        info_(function.info),
        frame_(frame),
        out_(out),
        is_windows_(is_windows(info_)),
        pointer_depth_(frame_pointer_depth(info_, frame)) {}

  void prologue() {
    depth_ = kWord;
    in_windows_prologue_ = is_windows_;
    if (const u32 room = info_.frame().home_bytes) {
      update(word::kSubtract, rsp, room);
      note(unwind::cfa_offset(function_, static_cast<i64>(depth_ += room)));
    }
    if (info_.frame().has_frame_pointer) push(rbp, true);
    if (info_.frame().has_frame_pointer && !is_windows_) set_frame_pointer();
    for (u32 rest = pushed_registers(info_, frame_); rest != 0;) {
      const unsigned highest = std::bit_width(rest) - 1;
      push(static_cast<Reg>(highest), !info_.frame().has_frame_pointer);
      rest ^= 1U << highest;
    }
    if (info_.frame().has_frame_pointer && is_windows_) {
      descend(pointer_depth_ - depth_);
      set_frame_pointer();
      finish_saving();
    }
    if (info_.frame().stack_align == 0) {
      descend(frame_.size - depth_);
    } else {
      descend(std::max(saves_depth(info_, frame_), depth_) - depth_);
      realign();
      descend(frame_.size);
    }
    if (!info_.frame().has_frame_pointer || !is_windows_) finish_saving();
    if (info_.registers().base_pointer != Reg::None) emit(word::kMove, {def(info_.registers().base_pointer), use(rsp)});
    if (is_handler(info_)) emit(FORWARDS, {});
  }

  void epilogue(const Inst& exit) {
    move_vectors(false);
    const u32 pushed = pushed_registers(info_, frame_);
    const bool stack_moves = info_.frame().stack_align != 0 || info_.frame().has_dynamic_stack;
    if (info_.frame().has_frame_pointer && pushed == 0 && !is_windows_) {
      if (stack_moves || frame_.size != frame_.pushed)
        emit(LEAVE, {});
      else
        emit(POP, {def(rbp)});
      note(unwind::cfa(function_, rsp, kWord + info_.frame().home_bytes));
      return note_popped(rbp);
    }
    depth_ = frame_.pushed;
    if (stack_moves)
      load_address(rsp, rbp, pointer_depth_ - static_cast<i64>(frame_.pushed));
    else if (frame_.size != frame_.pushed)
      ascend(frame_.size - frame_.pushed, exit);
    for (u32 rest = pushed; rest != 0; rest &= rest - 1) {
      const auto reg = static_cast<Reg>(std::countr_zero(rest));
      emit(POP, {def(reg)});
      depth_ -= kWord;
      note_depth();
      note_popped(reg);
    }
    if (!info_.frame().has_frame_pointer) return;
    emit(POP, {def(rbp)});
    note(unwind::cfa(function_, rsp, kWord + info_.frame().home_bytes));
    note_popped(rbp);
  }

  // After the epilogue. A plain return pops for itself.
  void release_arguments(const Inst& exit) {
    const bool is_own = exit.opcode != RET || is_handler(info_);
    const i64 bytes = info_.frame().home_bytes + (is_own ? stack_shift(info_, exit) : 0);
    if (bytes != 0) update(word::kAdd, rsp, bytes);
    if (info_.frame().home_bytes != 0) note(unwind::cfa_offset(function_, kWord));
  }

  // In 32-bit mode, stack_steps.cpp takes back what any callee pops.
  void after_call(const CallSite& site) {
    if (kLongMode && site.popped_bytes != 0) update(word::kSubtract, rsp, site.popped_bytes);
    if (info_.frame().has_frame_pointer && (site.clobbers & unit(rbp)) != 0)
      load_address(rbp, rsp, static_cast<i64>(frame_.size) - pointer_depth_);
  }

  void repair(const Inst& inst) {
    if (inst.opcode == SET_STACK && frame_.outgoing_align > info_.policy.stack_align)
      align_down(rsp, frame_.outgoing_align);
    if (inst.opcode != SET_JUMP) return;
    load_address(info_.registers().base_pointer, rbp,
                 pointer_depth_ - static_cast<i64>(saves_depth(info_, frame_) + frame_.size));
    align_down(info_.registers().base_pointer, info_.frame().stack_align);
  }

 private:
  void emit(Opcode opcode, std::initializer_list<Operand> operands) {
    out_.push_back(function_.make(opcode, operands));
  }
  void update(Opcode opcode, Reg reg, i64 value) { emit(opcode, {def(reg), tied(reg), number(value)}); }
  void align_down(Reg reg, i64 align) { update(word::kAnd, reg, -align); }
  void load_address(Reg to, Reg base, i64 offset) {
    emit(word::kAddress, {def(to), use(base), {}, number(1), number(offset), number(0)});
  }
  void touch() override { emit(TEST_i32_mr, {use(rsp), {}, number(1), number(0), number(0), use(rsp)}); }

  void note(const Inst& step) {
    if (!is_windows_) out_.push_back(step);
  }
  void note_for_windows(UnwindStep::Kind kind, Reg reg = rax, u64 offset = 0) {
    if (!in_windows_prologue_) return;
    out_.push_back(unwind::make(function_, kind, Reg::None, static_cast<i64>(offset)));
    out_.back()[1].imm = index_of(reg) % 16;
  }

  void set_frame_pointer() {
    emit(word::kMove, {def(rbp), use(rsp)});
    note(unwind::cfa_register(function_, rbp));
    note_for_windows(UnwindStep::Kind::FrameSet, rbp);
  }

  void finish_saving() {
    move_vectors(true);
    note_for_windows(UnwindStep::Kind::PrologueEnd, info_.frame().has_frame_pointer ? rbp : rax);
    in_windows_prologue_ = false;
  }

  // A signal handler may overwrite the slot, unless it is in the red zone.
  void note_popped(Reg reg) {
    if (!has_red_zone(info_)) note(unwind::restored(function_, reg));
  }

  void note_depth() {
    if (!info_.frame().has_frame_pointer) note(unwind::cfa_offset(function_, static_cast<i64>(depth_)));
  }

  void push(Reg reg, bool moves_cfa) {
    emit(PUSH, {use(reg)});
    depth_ += kWord;
    if (moves_cfa) note(unwind::cfa_offset(function_, static_cast<i64>(depth_)));
    note(unwind::saved(function_, reg, -static_cast<i64>(depth_)));
    note_for_windows(UnwindStep::Kind::Pushed, reg);
  }

  void step_down(u64 bytes) override {
    if (bytes == 0) return;
    if (bytes == kWord)
      emit(PUSH, {use(rax)});
    else
      update(word::kSubtract, rsp, static_cast<i64>(bytes));
    depth_ += bytes;
    note_depth();
    note_for_windows(UnwindStep::Kind::Allocated, rax, bytes);
  }

  void realign() {
    if (probe_alignment_gap()) load_address(rsp, rbp, pointer_depth_ - static_cast<i64>(saves_depth(info_, frame_)));
    align_down(rsp, info_.frame().stack_align);
    if (info_.policy.probe_stack) touch();
  }

  Limits limits() const override {
    const u64 interval = info_.policy.probe_interval;
    return {.least_probed = interval, .step = interval, .touches_top = false, .may_leave_the_rest = true};
  }

  void claim_scratch() const {
    const Inst& entry = function_.blocks[function_.order[0]].insts[0];
    const auto is_scratch = [](const Operand& operand) { return operand.reg == kProbeLimit; };
    if ((info_.registers().callee_saved & ~frame_.saved & unit(kProbeLimit)) != 0 ||
        (entry.opcode == kEntry && std::ranges::any_of(entry.operands(), is_scratch)))
      unsupported("stack probes are not supported with this calling convention");
  }

  void descend_in_loop(u64 bytes, u64 step) override {
    claim_scratch();
    load_address(kProbeLimit, rsp, -static_cast<i64>(bytes));
    depth_ += bytes;
    if (!info_.frame().has_frame_pointer) out_.push_back(unwind::cfa(function_, kProbeLimit, static_cast<i64>(depth_)));
    emit(PROBE_LOOP, {number(static_cast<i64>(step))});
    if (!info_.frame().has_frame_pointer) out_.push_back(unwind::cfa_register(function_, rsp));
  }

  // The routine takes the size in rax, which may hold an argument, and leaves the stack pointer alone.
  void descend_by_call(u64 bytes) override {
    if (kLongMode) claim_scratch();
    step_down(kWord);
    bytes -= kWord;
    const SymbolId routine = info_.add_local({.name = info_.policy.probe_function});
    emit(word::kNumber, {def(rax), number(static_cast<i64>(bytes))});
    emit(CALL, {Operand::symbol(routine, 0, kCallVariant)});
    step_down(bytes);
    emit(word::kLoad, {def(rax), use(rsp), {}, number(1), number(static_cast<i64>(bytes)), number(0)});
  }

  // One word comes off most briefly into a register that nothing needs.
  void ascend(u64 bytes, const Inst& exit) {
    const auto is_rcx = [](const Operand& operand) { return operand.reg == reg::rcx; };
    // A load would have to wait for any narrower store to a local.
    const bool is_quick = frame_.locals_size == 0 || info_.opt_size;
    if (bytes == kWord && is_quick && !is_windows_ && (info_.registers().callee_saved & unit(reg::rcx)) == 0 &&
        std::ranges::none_of(exit.operands(), is_rcx))
      emit(POP, {def(reg::rcx)});
    else
      update(word::kAdd, rsp, static_cast<i64>(bytes));
    note_depth();
  }

  void move_vectors(bool saving) {
    const auto bytes = static_cast<i64>(vector_bytes(info_));
    const Reg base = info_.frame().has_frame_pointer ? rbp : rsp;
    const i64 base_depth = info_.frame().has_frame_pointer ? pointer_depth_ : static_cast<i64>(frame_.size);
    auto depth = static_cast<i64>(saves_depth(info_, frame_));
    for (u32 rest = saved_vectors(frame_); rest != 0; rest &= rest - 1, depth -= bytes) {
      const auto reg = static_cast<Reg>(std::countr_zero(rest));
      const Operand offset = number(base_depth - depth);
      if (saving)
        emit(bytes == 32 ? STORE256 : STOREUPS, {use(base), {}, number(1), offset, number(0), use(reg)});
      else
        emit(bytes == 32 ? LOAD256 : LOADUPS, {def(reg), use(base), {}, number(1), offset, number(0)});
      note(saving ? unwind::saved(function_, reg, -depth) : unwind::restored(function_, reg));
      note_for_windows(UnwindStep::Kind::VectorSaved, reg, base_depth - depth);
    }
  }

  const MachineFunction& function_;
  FunctionInfo& info_;
  const Frame& frame_;
  Vec<Inst>& out_;
  bool is_windows_;
  i64 pointer_depth_;
  bool in_windows_prologue_ = false;
  u64 depth_ = 0;  // of the stack pointer, below its value before the call
};

class Hooks final : public FrameHooks {
 public:
  bool addresses_downwards(const FunctionInfo& info) const override { return locals_use_frame_pointer(info); }

  void plan(const FunctionInfo& info, Frame& frame) const override {
    const bool keeps_all = is_handler(info) || info.global.attrs->keeps_all_registers;
    if (keeps_all && saved_vectors(frame) != 0 && (info.features & feature::avx512f) != 0)
      unsupported("keeping every vector register is not supported with AVX-512");
    // The probes' own register.
    if (info.policy.probe_stack &&
        frame.locals_size + info.frame().outgoing_bytes + kMostSavedBytes >= info.policy.probe_interval)
      frame.saved |= info.registers().callee_saved & unit(kProbeLimit);
    frame.pushed = info.frame().home_bytes + kWord * (1 + (info.frame().has_frame_pointer ? 1 : 0) +
                                                      std::popcount(pushed_registers(info, frame)));
    const u64 above = info.frame().stack_align != 0 ? 0 : saves_depth(info, frame);
    frame.locals_depth = align_up(above + frame.locals_size, std::max<u64>(frame.locals_align, kWord));
    frame.size = frame.locals_depth + info.frame().outgoing_bytes;
    const bool saves_aligned = is_windows(info) && (info.frame().has_frame_pointer || saved_vectors(frame) != 0);
    if (info.frame().has_calls || info.frame().has_dynamic_stack || info.frame().stack_align != 0 || saves_aligned)
      frame.size = align_up(frame.size, std::max(info.policy.stack_align, info.frame().stack_align));
    else if (has_red_zone(info))
      frame.size = std::max(frame.pushed + kRedZone, frame.size) - kRedZone;
  }

  FrameAddress locate(const FunctionInfo& info, const Frame& frame, const FrameSlot& slot) const override {
    i64 offset = slot.offset;
    Reg base = rsp;
    if (slot.kind != FrameSlot::Kind::Outgoing) {
      const bool is_incoming = slot.kind == FrameSlot::Kind::Incoming;
      if (!is_incoming) offset -= static_cast<i64>(frame.locals_depth);
      if (is_incoming ? info.frame().has_frame_pointer : locals_use_frame_pointer(info)) {
        base = rbp;
        offset += frame_pointer_depth(info, frame);
      } else {
        if (info.registers().base_pointer != Reg::None) base = info.registers().base_pointer;
        offset += static_cast<i64>(frame.size);
      }
    }
    return {base, offset};
  }

  void resolve(const FrameAddress& address, Operand* operand) const override {
    operand[kBase] = use(address.base);
    const i64 offset = operand[kDisplacement].imm += address.offset;
    if (!fits_signed(offset, 32)) unsupported("an offset of {} bytes in the frame is not supported", offset);
  }

  void prologue(const MachineFunction& function, const Frame& frame, Vec<Inst>& out) const override {
    FrameCode(function, frame, out).prologue();
  }
  void epilogue(const MachineFunction& function, const Frame& frame, const Inst& exit, Vec<Inst>& out) const override {
    FrameCode code(function, frame, out);
    code.epilogue(exit);
    code.release_arguments(exit);
  }

  Inst way_out(const MachineFunction& function, const Inst& exit) const override {
    const FunctionInfo& info = function.info;
    const u32 popped = info.frame().popped_bytes;
    if (exit.opcode != RET || (popped == 0 && !is_handler(info))) return exit;
    Inst made = exit;
    if (is_handler(info)) {
      made.opcode = serves_user_interrupts(info) ? UIRET : IRET;
      return made;
    }
    if (popped > kMostPopped) unsupported("a function cannot pop more than {} bytes of arguments", kMostPopped);
    Vec<Operand> operands(info.arena, {number(popped)});
    operands.append(exit.operands());
    made.opcode = RET_POP;
    made.data = operands.data();
    made.count = operands.size();
    return made;
  }

  void after_call(const MachineFunction& function, const Frame& frame, const CallSite& site,
                  Vec<Inst>& out) const override {
    FrameCode(function, frame, out).after_call(site);
  }
  Inst entry_step(const MachineFunction& function) const override { return unwind::cfa(function, rsp, kWord); }
  void repair(const MachineFunction& function, const Frame& frame, const Inst& inst, Vec<Inst>& out) const override {
    FrameCode(function, frame, out).repair(inst);
  }
};

}  // namespace

const FrameHooks& frame_hooks() {
  static const Hooks hooks;
  return hooks;
}

}  // namespace tessera::TESSERA_MODE
