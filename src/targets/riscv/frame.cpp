// RISC-V frames. From the top: room for variadic arguments, the saved registers with ra and s0 first, padding for
// realignment, the locals, and the outgoing arguments. A frame pointer points just above the saved registers.
//
// Frame::pushed is the stack pointer's first step, from which the saved registers are in reach. It makes the whole
// frame if one instruction can.
#include <algorithm>

#include "finish/frame/frame_hooks.h"
#include "finish/frame/probes.h"
#include "finish/frame/unwind.h"
#include "support/error.h"
#include "targets/riscv/hooks.h"

namespace tessera::riscv {
namespace {

using reg::sp;

constexpr i64 kWord = 8, kStackAlign = 16, kLongestStep = 2032;

i64 home_bytes(const FunctionInfo& info) { return static_cast<i64>(align_up(info.frame().home_bytes, kStackAlign)); }

// They lie downwards in the order of their numbers.
UnitMask saved_units(const FunctionInfo& info, const Frame& frame) {
  const Reg base = info.registers().base_pointer;
  return frame.saved | (base == Reg::None ? 0 : unit(base)) |
         (info.frame().has_frame_pointer ? unit(reg::ra) | unit(kFramePointer) : 0);
}

// `to` = `base` + `offset`, through the scratch register if it has to.
void add_offset(const MachineFunction& function, Reg to, Reg base, i64 offset, Vec<Inst>& out) {
  if (is_small(offset)) return out.push_back(function.make(ADDI, {def(to), use(base), number(offset)}));
  if (!fits_signed(offset, 32)) unsupported("an offset of {} bytes in the frame is not supported", offset);
  out.push_back(function.make(LI, {def(kScratch), number(offset)}));
  out.push_back(function.make(ADD, {def(to), use(base), use(kScratch)}));
}

class FrameCode final : StackDescent {
 public:
  FrameCode(const MachineFunction& function, const Frame& frame, Vec<Inst>& out)
      : StackDescent(function.info), function_(function), info_(function.info), frame_(frame), out_(out) {}

  void prologue() {
    step_down(pushed_);
    each_saved([&](Reg reg, i64 offset) {
      emit(is_general(reg) ? STORE_i64_r : FSTORE_f64, {use(sp), number(pushed_ + offset), use(reg)});
      out_.push_back(unwind::saved(function_, reg, offset));
    });
    if (info_.frame().has_frame_pointer) {
      add_offset(function_, kFramePointer, sp, pushed_ - home_, out_);
      out_.push_back(unwind::cfa(function_, kFramePointer, home_));
      follows_stack_ = false;
    }
    if (info_.frame().stack_align != 0) realign();
    descend(info_.frame().stack_align != 0 ? frame_.size : frame_.size - pushed_);
    if (info_.registers().base_pointer != Reg::None) add_offset(function_, info_.registers().base_pointer, sp, 0, out_);
  }

  void epilogue() {
    follows_stack_ = !info_.frame().has_frame_pointer;
    depth_ = static_cast<i64>(frame_.size);
    if (info_.frame().stack_align != 0 || info_.frame().has_dynamic_stack)
      add_offset(function_, sp, kFramePointer, home_ - pushed_, out_);
    else
      move_stack(depth_ - pushed_);
    if (!follows_stack_) out_.push_back(unwind::cfa(function_, sp, pushed_));
    follows_stack_ = true;
    depth_ = pushed_;
    each_saved([&](Reg reg, i64 offset) {
      emit(is_general(reg) ? LD : FLOAD_f64, {def(reg), use(sp), number(pushed_ + offset)});
    });
    move_stack(pushed_);
    // A signal handler may overwrite what lies below the stack pointer.
    each_saved([&](Reg reg, i64 /*offset*/) { out_.push_back(unwind::restored(function_, reg)); });
  }

  void align_down(i64 align) {
    if (is_small(-align)) return emit(ANDI, {def(sp), use(sp), number(-align)});
    emit(LI, {def(kScratch), number(-align)});
    emit(AND, {def(sp), use(sp), use(kScratch)});
  }

 private:
  // Each with its offset from the stack pointer's value before the call.
  template <class Visit>
  void each_saved(Visit visit) const {
    i64 offset = -home_;
    for (const unsigned each : Units(saved_units(info_, frame_))) visit(static_cast<Reg>(each), offset -= kWord);
  }

  void emit(Opcode opcode, std::initializer_list<Operand> operands) {
    out_.push_back(function_.build(opcode, operands));
  }

  void move_stack(i64 by) {
    if (by == 0) return;
    add_offset(function_, sp, sp, by, out_);
    depth_ -= by;
    if (follows_stack_) out_.push_back(unwind::cfa_offset(function_, depth_));
  }

  void realign() {
    if (probe_alignment_gap()) add_offset(function_, sp, kFramePointer, home_ - pushed_, out_);
    align_down(info_.frame().stack_align);
    if (info_.policy.probe_stack) touch();
  }

  // A call touches nothing, so whatever might pass a page together with a callee's first step is probed.
  Limits limits() const override {
    return {.least_probed = 1,
            .step = std::min<u64>(info_.policy.probe_interval, kLongestStep),
            .touches_top = true,
            .may_leave_the_rest = false};
  }
  void step_down(u64 bytes) override { move_stack(-static_cast<i64>(bytes)); }
  void touch() override { emit(PROBE, {}); }

  void descend_in_loop(u64 bytes, u64 step) override {
    add_offset(function_, kScratch, sp, -static_cast<i64>(bytes), out_);
    depth_ += static_cast<i64>(bytes);
    if (follows_stack_) out_.push_back(unwind::cfa(function_, kScratch, depth_));
    emit(PROBE_LOOP, {def(sp), use(sp), use(kScratch), number(-static_cast<i64>(step))});
    if (follows_stack_) out_.push_back(unwind::cfa_register(function_, sp));
  }

  const MachineFunction& function_;
  const FunctionInfo& info_;
  const Frame& frame_;
  Vec<Inst>& out_;
  const i64 home_ = home_bytes(info_);
  const i64 pushed_ = static_cast<i64>(frame_.pushed);
  i64 depth_ = 0;              // of the stack pointer, below its value before the call
  bool follows_stack_ = true;  // the unwind table counts from the stack pointer
};

bool locals_use_frame_pointer(const FunctionInfo& info) {
  return info.frame().has_dynamic_stack && info.frame().stack_align == 0;
}

class Frames final : public FrameHooks {
 public:
  bool addresses_downwards(const FunctionInfo& info) const override { return locals_use_frame_pointer(info); }

  void plan(const FunctionInfo& info, Frame& frame) const override {
    const u64 saves = home_bytes(info) + kWord * std::popcount(static_cast<u64>(saved_units(info, frame)));
    frame.pushed = align_up(saves, kStackAlign);
    if (const u64 align = info.frame().stack_align; align != 0) {
      frame.locals_depth = align_up(frame.locals_size, align);
      frame.size = frame.locals_depth + align_up(info.frame().outgoing_bytes, align);
      return;
    }
    frame.locals_depth = align_up(saves + frame.locals_size, kStackAlign);
    frame.size = frame.locals_depth + align_up(info.frame().outgoing_bytes, kStackAlign);
    if (frame.size <= kLongestStep && !info.policy.probe_stack) frame.pushed = frame.size;
  }

  FrameAddress locate(const FunctionInfo& info, const Frame& frame, const FrameSlot& slot) const override {
    if (slot.kind == FrameSlot::Kind::Outgoing) return {sp, slot.offset};
    const bool is_incoming = slot.kind == FrameSlot::Kind::Incoming;
    const i64 offset = is_incoming ? slot.offset : slot.offset - static_cast<i64>(frame.locals_depth);
    if (is_incoming ? info.frame().has_frame_pointer : locals_use_frame_pointer(info))
      return {kFramePointer, offset + home_bytes(info)};
    const Reg base = info.registers().base_pointer;
    return {base != Reg::None ? base : sp, offset + static_cast<i64>(frame.size)};
  }

  void resolve(const FrameAddress& address, Operand* operand) const override {
    operand[kBase] = use(address.base);
    operand[kDisplacement].imm += address.offset;
  }

  bool is_out_of_reach(const FunctionInfo& /*info*/, const Inst& /*inst*/, const Operand* address) const override {
    return !is_small(address[kDisplacement].imm);
  }

  void reach(const MachineFunction& function, std::span<const Inst> rest, Operand* address,
             Vec<Inst>& out) const override {
    const i64 offset = address[kDisplacement].imm, step = std::clamp<i64>(offset, -2048, 2047);
    const i64 kept = is_small(offset - step) ? offset - step : sign_extend(offset, 12);
    add_offset(function, kScratch, address[kBase].reg, offset - kept, out);
    address[kBase] = use(kScratch);
    address[kDisplacement].imm = kept;
    out.push_back(rest[0]);
  }

  void prologue(const MachineFunction& function, const Frame& frame, Vec<Inst>& out) const override {
    FrameCode(function, frame, out).prologue();
  }
  void epilogue(const MachineFunction& function, const Frame& frame, const Inst& /*exit*/,
                Vec<Inst>& out) const override {
    FrameCode(function, frame, out).epilogue();
  }
  // No convention here moves either pointer.
  void after_call(const MachineFunction& /*function*/, const Frame& /*frame*/, const CallSite& /*site*/,
                  Vec<Inst>& /*out*/) const override {}
  Inst entry_step(const MachineFunction& function) const override { return unwind::cfa(function, sp, 0); }
  void repair(const MachineFunction& function, const Frame& frame, const Inst& inst, Vec<Inst>& out) const override {
    if (inst.opcode == SET_STACK && frame.outgoing_align > kStackAlign)
      FrameCode(function, frame, out).align_down(frame.outgoing_align);
  }
};

}  // namespace

const FrameHooks& frame_hooks() {
  static const Frames hooks;
  return hooks;
}

}  // namespace tessera::riscv
