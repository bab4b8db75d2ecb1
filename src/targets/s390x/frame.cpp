// s390x frames. General registers are saved in the caller's save area. Below that, from the top: saved float registers,
// padding for realignment, the locals, the outgoing arguments, and a save area for callees.
//
// The frame pointer is the stack pointer as the prologue leaves it or, in a realigned frame, as it was on entry.
#include <algorithm>

#include "finish/frame/frame_hooks.h"
#include "finish/frame/probes.h"
#include "finish/frame/unwind.h"
#include "machine/print.h"
#include "support/error.h"
#include "targets/s390x/abi.h"
#include "targets/s390x/encoder.h"
#include "targets/s390x/target.h"

namespace tessera::s390x {
namespace {

using reg::r11, reg::r14, reg::r15;

constexpr i64 kWord = 8;
// Two words from here, above the stack pointer, keep the registers that a far access borrows. They are a part of
// any save area, and a frame that needs no whole one still has this much.
constexpr i64 kBorrowedAt = 16, kLeastBottomBytes = 32;

Operand use(Reg reg) { return Operand::physical(reg); }
Operand def(Reg reg) { return Operand::physical(reg, Operand::kDef); }
Operand number(i64 value) { return Operand::immediate(value); }

bool is_long_displacement(i64 value) { return fits_signed(value, 20) && fits_signed(value + kWord, 20); }

u32 saved_floats(const Frame& frame) { return frame.saved & units(reg::f0, reg::f15); }
i64 size_of(const Frame& frame) { return static_cast<i64>(frame.size); }

bool probes(const FunctionInfo& info, const Frame& frame) {
  return info.policy.probe_stack && frame.size + info.frame().stack_align >= info.policy.probe_interval;
}

// The lowest general register that the prologue saves; all above it are saved too. The prologue's scratch is r14.
Reg first_saved(const FunctionInfo& info, const Frame& frame) {
  UnitMask saved = frame.saved & units(reg::r0, r14);
  if (info.frame().has_frame_pointer) saved |= unit(r11);
  if (info.registers().base_pointer != Reg::None) saved |= unit(info.registers().base_pointer);
  if (info.frame().has_calls || (frame.size != 0 && (info.policy.probe_stack || has_back_chain(info))))
    saved |= unit(r14);
  return saved == 0 ? Reg::None : static_cast<Reg>(std::countr_zero(static_cast<u32>(saved)));
}

// Appends instructions with physical operands.
class Code {
 public:
  Code(const MachineFunction& function, Vec<Inst>& out) : function_(function), out_(out) {}

  void emit(Opcode opcode, std::initializer_list<Operand> operands) {
    out_.push_back(function_.make(opcode, operands));
  }
  void update(Opcode opcode, Reg reg, i64 value) {
    emit(opcode, {def(reg), Operand::physical(reg, Operand::kTied), number(value)});
  }
  void add(Reg reg, i64 value) {
    if (value != 0) update(fits_signed(value, 16) ? AHI_i64 : AFI_i64, reg, value);
  }
  void copy(Reg to, Reg from) { emit(L_i64_r, {def(to), use(from)}); }
  void load(Opcode opcode, Reg to, Reg base, i64 offset) { emit(opcode, {def(to), use(base), {}, number(offset)}); }
  void store(Opcode opcode, Reg from, Reg base, i64 offset) {
    emit(opcode, {use(base), {}, number(offset), use(from)});
  }
  // It leaves the condition code alone. The registers must differ.
  void load_address(Reg to, Reg base, i64 offset) {
    if (is_long_displacement(offset)) return load(LA, to, base, offset);
    emit(LGFI, {def(to), number(offset)});
    emit(LA, {def(to), use(base), use(to), number(0)});
  }

 protected:
  const MachineFunction& function_;
  Vec<Inst>& out_;
};

class FrameCode final : Code, StackDescent {
 public:
  FrameCode(const MachineFunction& function, const Frame& frame, Vec<Inst>& out)
      : Code(function, out),
        StackDescent(function.info),
        info_(function.info),
        frame_(frame),
        first_(first_saved(info_, frame)) {}

  void prologue() {
    if (first_ != Reg::None) {
      emit(STMG, {use(first_), use(r15), {}, number(kWord * index_of(first_))});
      for (unsigned i = index_of(first_); i <= index_of(r15); ++i)
        out_.push_back(unwind::saved(function_, static_cast<Reg>(i), kWord * i - kSaveAreaBytes));
    }
    if (frame_.size == 0 && !info_.frame().has_frame_pointer) return;
    if (is_realigned()) {
      set_frame_pointer();
      realign();
    } else {
      descend_and_save();
    }
    if (info_.registers().base_pointer != Reg::None) copy(info_.registers().base_pointer, r15);
  }

  void epilogue() {
    const Reg base = is_realigned() || info_.frame().has_dynamic_stack ? r11 : r15;
    i64 top = is_realigned() ? 0 : size_of(frame_);
    if (!is_long_displacement(top + kSaveAreaBytes)) {
      add(base, top - pushed());
      top = pushed();
      out_.push_back(unwind::cfa(function_, base, top + kSaveAreaBytes));
    }
    move_floats(false, base, top);
    // A result may lie among the registers that are loaded together.
    for (unsigned i = index_of(first_); i < index_of(r11); ++i)
      if (const auto reg = static_cast<Reg>(i); (info_.registers().callee_saved & unit(reg)) == 0)
        store(ST_i64, reg, base, top + kWord * i);
    if (first_ == Reg::None)
      add(r15, top);
    else
      emit(LMG, {def(first_), use(base), {}, number(top + kWord * index_of(first_))});
    if (frame_.size != 0 || info_.frame().has_frame_pointer)
      out_.push_back(unwind::cfa(function_, r15, kSaveAreaBytes));
    for (unsigned i = index_of(first_); i <= index_of(r15); ++i)
      out_.push_back(unwind::restored(function_, static_cast<Reg>(i)));
  }

  void repair(const Inst& inst) {
    if (inst.opcode != SET_JUMP) return;
    load_address(info_.registers().base_pointer, r11, -size_of(frame_));
    align_down(info_.registers().base_pointer);
  }

 private:
  bool is_realigned() const { return info_.frame().stack_align != 0; }
  i64 pushed() const { return static_cast<i64>(frame_.pushed); }

  void align_down(Reg reg) { update(NILF64, reg, -i64{info_.frame().stack_align} & 0xffffffff); }
  void touch() override { emit(C_i64_m, {use(reg::r0), use(r15), {}, number(0)}); }

  void set_frame_pointer() {
    copy(r11, r15);
    out_.push_back(unwind::cfa_register(function_, r11));
  }

  // `top` is the distance from `base` to the stack pointer on entry.
  void move_floats(bool saving, Reg base, i64 top) {
    i64 depth = kWord;
    for (u32 rest = saved_floats(frame_); rest != 0; rest &= rest - 1, depth += kWord) {
      const auto reg = static_cast<Reg>(std::countr_zero(rest));
      if (saving)
        store(STD_f64, reg, base, top - depth);
      else
        load(LD_f64, reg, base, top - depth);
      out_.push_back(saving ? unwind::saved(function_, reg, -kSaveAreaBytes - depth)
                            : unwind::restored(function_, reg));
    }
  }

  void descend_and_save() {
    const i64 size = size_of(frame_);
    const i64 first_step = is_long_displacement(size) ? size : pushed();
    descend(first_step);
    move_floats(true, r15, first_step);
    descend(size - first_step);
    if (size != 0 && has_back_chain(info_)) {
      load_address(r14, r15, size);
      store(ST_i64, r14, r15, 0);
    }
    if (info_.frame().has_frame_pointer) set_frame_pointer();
  }

  void realign() {
    if (probes(info_, frame_)) {
      // Touches every page that the frame and its alignment might take, and comes back.
      descend(size_of(frame_) + info_.frame().stack_align);
      copy(r15, r11);
    }
    add(r15, -size_of(frame_));
    align_down(r15);
    move_floats(true, r11, 0);
    if (has_back_chain(info_)) store(ST_i64, r11, r15, 0);
  }

  // A frame is made in two descents, so its whole size decides whether they probe.
  Limits limits() const override {
    return {.least_probed = probes(info_, frame_) ? 0 : ~u64{0},
            .step = info_.policy.probe_interval,
            .touches_top = true,
            .may_leave_the_rest = false};
  }

  void step_down(u64 bytes) override {
    add(r15, -static_cast<i64>(bytes));
    depth_ += static_cast<i64>(bytes);
    if (bytes != 0 && !is_realigned()) out_.push_back(unwind::cfa_offset(function_, depth_));
  }

  void descend_in_loop(u64 bytes, u64 step) override {
    load_address(r14, r15, -static_cast<i64>(bytes));
    depth_ += static_cast<i64>(bytes);
    if (!is_realigned()) out_.push_back(unwind::cfa(function_, r14, depth_));
    emit(PROBE_LOOP, {number(-static_cast<i64>(step))});
    if (!is_realigned()) out_.push_back(unwind::cfa_register(function_, r15));
  }

  const FunctionInfo& info_;
  const Frame& frame_;
  Reg first_;
  i64 depth_ = kSaveAreaBytes;  // of the stack pointer, below the CFA
};

// Calls `visit` with each address that the instruction cannot hold.
template <class Visit>
void each_far_address(const FunctionInfo& info, const Inst& inst, Visit visit) {
  for (unsigned index = 0; index < info.target[inst].operands.size(); ++index) {
    const u8 kind = info.target[inst].operands[index].compound;
    const bool is_short = kind == compound::short_address || kind == compound::short_based;
    if (!is_short && kind != compound::address && kind != compound::based) continue;
    const i64 offset = inst[index + kDisplacement].imm;
    if (is_short ? !is_short_displacement(offset) : !is_long_displacement(offset)) visit(&inst[index]);
  }
}

Reg unmentioned_register(const Inst& inst) {
  UnitMask mentioned = 0;
  for (const Operand& operand : inst.operands())
    if (operand.kind == Operand::Kind::Physical && operand.reg < reg::f0) mentioned |= unit(operand.reg);
  // No instruction names so many that this reaches the frame's own registers.
  const auto free = static_cast<Reg>(std::countr_one(static_cast<u32>(mentioned | unit(reg::r0))));
  TESSERA_CHECK(free < r11);
  return free;
}

class Frames final : public FrameHooks {
 public:
  bool addresses_downwards(const FunctionInfo& /*info*/) const override { return false; }

  void plan(const FunctionInfo& info, Frame& frame) const override {
    if (info.global.attrs->find("packed-stack")) unsupported("the attribute \"packed-stack\" is not supported");
    frame.pushed = kWord * std::popcount(saved_floats(frame));
    const bool needs_save_area =
        info.frame().has_calls || info.frame().has_dynamic_stack || info.frame().stack_align != 0;
    if (!needs_save_area && frame.locals_size + frame.pushed == 0) return;
    // Inline assembly may call, and so may whoever follows the back chain from a signal handler.
    const bool is_whole = needs_save_area || info.frame().is_observed || has_back_chain(info);
    const u64 bottom = is_whole ? kSaveAreaBytes + info.frame().outgoing_bytes : kLeastBottomBytes;
    const u64 locals_start = align_up(bottom, std::max<u64>(info.frame().stack_align, kWord));
    frame.size = locals_start + align_up(frame.locals_size, kWord) + frame.pushed;
    frame.locals_depth = frame.size - locals_start;
  }

  FrameAddress locate(const FunctionInfo& info, const Frame& frame, const FrameSlot& slot) const override {
    i64 offset = slot.offset;
    Reg base = info.frame().has_dynamic_stack ? r11 : r15;
    if (slot.kind == FrameSlot::Kind::Outgoing) {
      base = r15;
      offset += kSaveAreaBytes;
    } else if (slot.kind == FrameSlot::Kind::Incoming) {
      if (info.frame().stack_align != 0) base = r11;
      offset += kSaveAreaBytes + (info.frame().stack_align != 0 ? 0 : size_of(frame));
    } else {
      if (info.registers().base_pointer != Reg::None) base = info.registers().base_pointer;
      offset += static_cast<i64>(frame.size - frame.locals_depth);
    }
    return {base, offset};
  }

  void resolve(const FrameAddress& address, Operand* operand) const override {
    operand[kBase] = use(address.base);
    const i64 offset = operand[kDisplacement].imm += address.offset;
    if (!fits_signed(offset, 32)) unsupported("an offset of {} bytes in the frame is not supported", offset);
  }

  bool is_out_of_reach(const FunctionInfo& info, const Inst& inst, const Operand* address) const override {
    if (is_short_displacement(address[kDisplacement].imm)) return false;
    bool is_far = false;
    each_far_address(info, inst, [&](const Operand* each) { is_far |= each == address; });
    return is_far;
  }

  // No register is kept free for this, since it is rare.
  void reach(const MachineFunction& function, std::span<const Inst> rest, Operand* /*address*/,
             Vec<Inst>& out) const override {
    const Inst& inst = rest[0];
    Code code(function, out);
    Vec<Reg> borrowed(function.info.arena);
    each_far_address(function.info, inst, [&](Operand* address) {
      const Reg scratch = unmentioned_register(inst);
      code.store(ST_i64, scratch, r15, kBorrowedAt + kWord * borrowed.size());
      code.load_address(scratch, address[kBase].reg, std::exchange(address[kDisplacement].imm, 0));
      address[kBase] = use(scratch);
      borrowed.push_back(scratch);
    });
    out.push_back(inst);
    for (u32 i = 0; i < borrowed.size(); ++i) code.load(L_i64_m, borrowed[i], r15, kBorrowedAt + kWord * i);
  }

  void prologue(const MachineFunction& function, const Frame& frame, Vec<Inst>& out) const override {
    FrameCode(function, frame, out).prologue();
  }
  void epilogue(const MachineFunction& function, const Frame& frame, const Inst& /*exit*/,
                Vec<Inst>& out) const override {
    FrameCode(function, frame, out).epilogue();
  }
  // No callee pops anything.
  void after_call(const MachineFunction& /*function*/, const Frame& /*frame*/, const CallSite& /*site*/,
                  Vec<Inst>& /*out*/) const override {
    unsupported("a call that loses the frame pointer is not supported on this target");
  }
  Inst entry_step(const MachineFunction& function) const override { return unwind::cfa(function, r15, kSaveAreaBytes); }
  void repair(const MachineFunction& function, const Frame& frame, const Inst& inst, Vec<Inst>& out) const override {
    FrameCode(function, frame, out).repair(inst);
  }
};

}  // namespace

const FrameHooks& frame_hooks() {
  static const Frames hooks;
  return hooks;
}

}  // namespace tessera::s390x
