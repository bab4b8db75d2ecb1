// ARM frames. From the top: the homes of arguments that came in registers, the saved general registers, the saved
// doubles, padding, the locals, and the outgoing arguments. The frame pointer points at its own saved value, with the
// return address above it, so any saved registers between those two get a push of their own.
//
// No register is kept for the frame's code. A prologue or an epilogue uses lr, or in Thumb-1 r4. An access that is out
// of reach finds a free register or borrows one; in Thumb-1, constants.cpp sees to that.
#include "finish/frame/frame_hooks.h"

#include <algorithm>

#include "finish/frame/probes.h"
#include "finish/frame/unwind.h"
#include "support/error.h"
#include "targets/arm/hooks.h"
#include "targets/arm/operands.h"
#include "targets/arm/target.h"

namespace tessera::arm {
namespace {

using reg::lr;
using reg::sp;

constexpr u64 kWord = 4, kStackAlign = 8;
constexpr u64 kLongestProbeStep = 4096;
constexpr u64 kMostUnprobed = 1024;
constexpr i64 kNarrowStep = 508, kMostInNarrowSteps = 3 * kNarrowStep;
constexpr u64 kNarrowProbeStep = 256;
constexpr u32 kArgumentMask = units(reg::r0, reg::r3);

// The registers that a frame saves: two masks, and a run of doubles from d8.
struct Saves {
  Saves(const FunctionInfo& info, const Frame& frame)
      : first(static_cast<u16>(frame.saved)),
        doubles((std::bit_width(static_cast<u16>(frame.saved >> index_of(reg::s16))) + 1) / 2) {
    if (!info.frame().has_frame_pointer && !is_thumb1(info)) return;
    second = first & (unit(lr) - (unit(frame_pointer_for(info.features)) << 1));
    first &= ~second;
  }
  u64 bytes() const { return kWord * std::popcount(first | second) + 2 * kWord * doubles; }

  u32 first;
  u32 second = 0;
  u32 doubles;
};

i64 frame_pointer_depth(const FunctionInfo& info) { return info.frame().home_bytes + 2 * kWord; }

// A byte of the offset at a time, from the top. A stack pointer is changed in place.
void add_offset(const MachineFunction& function, Reg to, Reg base, i64 offset, Vec<Inst>& out) {
  if (!fits_signed(offset, 32)) unsupported("an offset of {} bytes in the frame is not supported", offset);
  if (offset == 0 && to != base) out.push_back(function.make(MOV, {def(to), use(base)}));
  if (offset != 0 && is_thumb1(function.info))
    return out.push_back(function.make(LEA, {def(to), use(base), number(offset)}));
  for (u64 rest = std::abs(offset); rest != 0; base = to) {
    const bool is_last = is_addend(static_cast<i64>(rest), is_thumb(function.info));
    const u64 part = is_last ? rest : rest & ~low_bits((std::bit_width(rest) - 7) & ~1);
    out.push_back(function.make(offset < 0 ? SUB_i : ADD_i, {def(to), use(base), number(static_cast<i64>(part))}));
    rest -= part;
  }
}

class FrameCode final : StackDescent {
 public:
  FrameCode(const MachineFunction& function, const Frame& frame, Vec<Inst>& out)
      : StackDescent(function.info),
        function_(function),
        info_(function.info),
        frame_(frame),
        out_(out),
        saves_(info_, frame),
        frame_pointer_(frame_pointer_for(info_.features)),
        scratch_(is_thumb1(info_) ? reg::r4 : lr) {}

  void prologue() {
    move_stack(-i64{info_.frame().home_bytes});
    const u32 filling = filler(0);
    push(saves_.first | filling);
    if (info_.frame().has_frame_pointer) {
      add_offset(function_, frame_pointer_, sp, depth_ - frame_pointer_depth(info_), out_);
      out_.push_back(unwind::cfa(function_, frame_pointer_, frame_pointer_depth(info_)));
    }
    is_thumb1(info_) ? push_through_scratch(saves_.second) : push(saves_.second);
    if (saves_.doubles != 0) emit(VPUSH, {number(saves_.doubles)});
    for (unsigned i = saves_.doubles; i-- > 0;) note_saved(register_after(reg::d8, i), 2 * kWord);
    if (info_.frame().stack_align != 0) realign();
    if (filling == 0) descend(info_.frame().stack_align != 0 ? frame_.size : frame_.size - frame_.pushed);
    if (!info_.frame().has_frame_pointer && depth_ != 0) out_.push_back(unwind::cfa_offset(function_, depth_));
    if (info_.registers().base_pointer != Reg::None) add_offset(function_, info_.registers().base_pointer, sp, 0, out_);
  }

  void epilogue(const Inst& exit) {
    const u32 filling = filler(units_of(exit, false));
    if (info_.frame().stack_align != 0 || info_.frame().has_dynamic_stack)
      return_to_saves();
    else if (filling == 0)
      move_stack(static_cast<i64>(frame_.size - frame_.pushed));
    if (saves_.doubles != 0) emit(VPOP, {number(saves_.doubles)});
    if (is_thumb1(info_)) return pop_narrowly(exit, filling);
    for (const u32 mask : {saves_.second, saves_.first | filling})
      if (mask != 0) emit(POP, {number(mask)});
    move_stack(info_.frame().home_bytes + stack_shift(info_, exit));
  }

  void find_base() {
    find_aligned_top(info_.registers().base_pointer);
    add_offset(function_, info_.registers().base_pointer, info_.registers().base_pointer,
               -static_cast<i64>(frame_.size), out_);
  }

 private:
  void emit(Opcode opcode, std::initializer_list<Operand> operands) {
    out_.push_back(function_.build(opcode, operands));
  }

  void note_saved(Reg reg, i64 bytes) { out_.push_back(unwind::saved(function_, reg, -(depth_ += bytes))); }

  // To save bytes: as many registers as make room for a small frame, when they are pushed or popped with the saves.
  u32 filler(UnitMask needed) const {
    u64 words = (frame_.size - frame_.pushed) / kWord;
    if (!info_.opt_size || saves_.first == 0 || (saves_.first & kArgumentMask) != 0 || saves_.second != 0 ||
        saves_.doubles != 0 || info_.frame().stack_align != 0 || info_.frame().has_dynamic_stack)
      return 0;
    u32 mask = 0;
    for (u32 free = kArgumentMask & ~needed; words != 0 && free != 0; --words, free &= ~mask)
      mask |= std::bit_floor(free);
    return words == 0 ? mask : 0;
  }

  // No unwinder restores the registers of arguments.
  void push(u32 mask) {
    if (mask != 0) emit(PUSH, {number(mask)});
    for (unsigned i = std::bit_width(mask); i-- > number_of(reg::r4);)
      if ((mask >> i & 1) != 0) note_saved(register_after(reg::r0, i), kWord);
    depth_ += static_cast<i64>(kWord) * std::popcount(mask & kArgumentMask);
  }

  void push_through_scratch(u32 mask) {
    for (unsigned i = std::bit_width(mask); i-- > 0;) {
      if ((mask >> i & 1) == 0) continue;
      emit(MOV, {def(scratch_), use(register_after(reg::r0, i))});
      emit(PUSH, {number(unit(scratch_))});
      note_saved(register_after(reg::r0, i), kWord);
    }
  }

  // Thumb-1 can pop the return address only to go there.
  void pop_narrowly(const Inst& exit, u32 filling) {
    for (u32 rest = saves_.second; rest != 0; rest &= rest - 1) {
      emit(POP, {number(unit(scratch_))});
      emit(MOV, {def(static_cast<Reg>(std::countr_zero(rest))), use(scratch_)});
    }
    const u32 low = saves_.first & ~unit(lr), home_bytes = info_.frame().home_bytes;
    if (low == 0) return move_stack(home_bytes);
    if (exit.opcode == RET && home_bytes == 0 && info_.policy.entrance != Entrance::NonSecureCall)
      return emit(POP, {number(saves_.first | filling)});
    const Reg through = static_cast<Reg>(std::countr_zero(low));
    emit(LDR, {def(through), use(sp), number(static_cast<i64>(kWord) * std::popcount(low | filling)), {}, number(0)});
    emit(MOV, {def(lr), use(through)});
    emit(POP, {number(low | filling)});
    move_stack(static_cast<i64>(kWord + home_bytes));
  }

  void move_stack(i64 by) {
    depth_ -= by;
    if (!is_thumb1(info_)) return add_offset(function_, sp, sp, by, out_);
    if (std::abs(by) > kMostInNarrowSteps) {
      emit(MOVI, {def(scratch_), number(static_cast<u32>(by))});
      return emit(MOVE_STACK, {use(scratch_), number(-by)});
    }
    for (; by != 0; by -= std::clamp(by, -kNarrowStep, kNarrowStep))
      add_offset(function_, sp, sp, std::clamp(by, -kNarrowStep, kNarrowStep), out_);
  }

  // Thumb can only add to the stack pointer, or copy to it.
  void return_to_saves() {
    const i64 offset = frame_pointer_depth(info_) - static_cast<i64>(frame_.pushed);
    if (offset == 0 || !is_thumb(info_)) return add_offset(function_, sp, frame_pointer_, offset, out_);
    add_offset(function_, scratch_, frame_pointer_, offset, out_);
    emit(SET_STACK, {use(scratch_)});
  }

  void touch() override { emit(STR_i32, {use(sp), number(0), {}, number(0), use(reg::r0)}); }

  // A probe writes, so it must miss the saves.
  void find_aligned_top(Reg to) {
    const u64 depth = frame_.pushed + (info_.policy.probe_stack ? kWord : 0);
    add_offset(function_, to, frame_pointer_, frame_pointer_depth(info_) - static_cast<i64>(depth), out_);
    const Operand bits = number(std::countr_zero(info_.frame().stack_align));
    if (has(info_, feature::v6t2)) return emit(BFC, {def(to), use(to), number(0), bits});
    for (const i64 kind : {kRight, kLeft})
      emit(is_thumb1(info_) ? SHIFTS : SHIFT, {def(to), use(to), number(kind), bits});
  }

  void realign() {
    if (probe_alignment_gap()) return_to_saves();
    find_aligned_top(scratch_);
    emit(SET_STACK, {use(scratch_)});
    if (info_.policy.probe_stack) touch();
  }

  Limits limits() const override {
    const u64 interval = info_.policy.probe_interval;
    return {.least_probed = std::min(kMostUnprobed, interval),
            .step = std::bit_floor(std::min(interval, is_thumb1(info_) ? kNarrowProbeStep : kLongestProbeStep)),
            .touches_top = false,
            .may_leave_the_rest = false};
  }
  void step_down(u64 bytes) override { move_stack(-static_cast<i64>(bytes)); }

  void descend_in_loop(u64 bytes, u64 step) override {
    add_offset(function_, scratch_, sp, -static_cast<i64>(bytes), out_);
    add_offset(function_, lr, scratch_, 0, out_);
    emit(is_thumb1(info_) ? SHORT_PROBE_LOOP : PROBE_LOOP,
         {number(static_cast<i64>(step)), number(static_cast<i64>(bytes))});
    depth_ += static_cast<i64>(bytes);
  }

  const MachineFunction& function_;
  const FunctionInfo& info_;
  const Frame& frame_;
  Vec<Inst>& out_;
  const Saves saves_;
  const Reg frame_pointer_;
  const Reg scratch_;
  i64 depth_ = 0;  // of the stack pointer, below its value before the call
};

bool locals_use_frame_pointer(const FunctionInfo& info) {
  return info.frame().has_dynamic_stack && info.frame().stack_align == 0;
}
bool is_sum(const Inst& inst) { return inst.opcode == LEA || inst.opcode == LEA_STACK; }
bool loads_general(const Inst& inst) { return inst[0].is_def() && is_general(inst[0].reg); }

bool holds_offset(const Inst& inst, i64 offset, bool thumb) {
  switch (inst.opcode) {
    case LEA:
    case LEA_STACK: return is_addend(offset, thumb);
    case LDR:
    case LDRZ_i8:
    case STR_i32:
    case STR_i8: return offset < 4096 && offset > (thumb ? -256 : -4096);
    case LDRZ_i16:
    case LDRS_i8:
    case LDRS_i16:
    case STR_i16: return offset < (thumb ? 4096 : 256) && offset > -256;
    case LDR_PAIR:
    case STR_PAIR: return std::abs(offset) < (thumb ? 1024 : 256);
    default: return offset % 4 == 0 && offset >= -1020 && offset <= 1012;
  }
}

// A frame that saves anything saves lr, which frees that for far jumps, and a low register to restore it through.
void add_narrow_needs(const FunctionInfo& info, Frame& frame) {
  const FrameNeeds& needs = info.frame();
  const UnitMask high = frame.saved & units(reg::r8, reg::r11), low = frame.saved & units(reg::r4, reg::r7);
  const bool is_large = frame.locals_size + needs.outgoing_bytes + 2 * kStackAlign > kMostInNarrowSteps;
  if (high != 0 || is_large || needs.stack_align != 0 || needs.has_dynamic_stack || (frame.saved != 0 && low == 0) ||
      (info.policy.probe_stack && frame.locals_size + needs.outgoing_bytes >= kNarrowProbeStep))
    frame.saved |= unit(reg::r4);
  if (frame.saved != 0 || (needs.has_calls || needs.is_observed))
    frame.saved |= unit(lr) | (low == 0 ? unit(reg::r4) : 0);
}

class Frames final : public FrameHooks {
 public:
  bool addresses_downwards(const FunctionInfo& info) const override { return locals_use_frame_pointer(info); }

  void plan(const FunctionInfo& info, Frame& frame) const override {
    const UnitMask kept_free =
        is_thumb1(info) ? kHighRegisters & ~(has(info, feature::reserve_r9) ? unit(reg::r9) : 0) : 0;
    frame.saved &= (kept_free | ~info.registers().reserved) &
                   ((info.features & feature::fpregs) != 0 ? ~UnitMask{0} : units(reg::r0, lr));
    if (info.frame().has_frame_pointer) frame.saved |= unit(frame_pointer_for(info.features)) | unit(lr);
    if (info.registers().base_pointer != Reg::None) frame.saved |= unit(info.registers().base_pointer);
    if (info.policy.probe_stack && frame.locals_size + info.frame().outgoing_bytes >= info.policy.probe_interval)
      frame.saved |= unit(lr);
    if (is_thumb1(info) && !info.global.attrs->naked) add_narrow_needs(info, frame);
    const bool is_bare = frame.locals_size == 0 && info.frame().outgoing_bytes == 0 && info.frame().stack_align == 0;
    const bool must_align =
        !is_bare || info.frame().has_calls || info.frame().has_dynamic_stack || info.frame().is_observed;
    // Saving one more register aligns the stack at no cost.
    const UnitMask spare =
        units(reg::r4, reg::r11) & info.registers().callee_saved & ~frame.saved & ~info.registers().reserved;
    if (is_bare && must_align && (info.frame().home_bytes + Saves(info, frame).bytes()) % kStackAlign != 0)
      frame.saved |= spare & -spare;

    frame.pushed = info.frame().home_bytes + Saves(info, frame).bytes();
    const u64 align = must_align ? std::max<u64>(kStackAlign, info.frame().stack_align) : kWord;
    frame.locals_depth = align_up(frame.locals_size + (info.frame().stack_align != 0 ? 0 : frame.pushed), align);
    frame.size = frame.locals_depth + align_up(info.frame().outgoing_bytes, align);
  }

  FrameAddress locate(const FunctionInfo& info, const Frame& frame, const FrameSlot& slot) const override {
    const bool is_incoming = slot.kind == FrameSlot::Kind::Incoming,
               is_outgoing = slot.kind == FrameSlot::Kind::Outgoing;
    i64 offset = slot.offset;
    if (!is_incoming && !is_outgoing) offset -= static_cast<i64>(frame.locals_depth);
    if (is_incoming ? info.frame().has_frame_pointer : !is_outgoing && locals_use_frame_pointer(info))
      return {frame_pointer_for(info.features), offset + frame_pointer_depth(info)};
    if (is_outgoing) return {sp, offset};
    return {info.registers().base_pointer == Reg::None ? sp : info.registers().base_pointer,
            offset + static_cast<i64>(frame.size)};
  }

  void resolve(const FrameAddress& address, Operand* operand) const override {
    operand[kBase] = use(address.base);
    operand[kDisplacement].imm += address.offset;
  }

  bool is_out_of_reach(const FunctionInfo& info, const Inst& inst, const Operand* address) const override {
    return !is_thumb1(info) && !holds_offset(inst, address[kDisplacement].imm, is_thumb(info));
  }

  void reach(const MachineFunction& function, std::span<const Inst> rest, Operand* address,
             Vec<Inst>& out) const override {
    const Inst& inst = rest[0];
    const Reg base = address[kBase].reg;
    const i64 offset = address[kDisplacement].imm;
    if (is_sum(inst)) return add_offset(function, inst[0].reg, base, offset, out);
    const auto go_through = [&](Reg scratch, i64 whole) {
      i64 kept = whole & 0xfff;
      for (const i64 mask : {0xfc, 0})
        if (!holds_offset(inst, kept, is_thumb(function.info))) kept &= mask;
      add_offset(function, scratch, base, whole - kept, out);
      address[kBase] = use(scratch);
      address[kDisplacement].imm = kept;
      out.push_back(inst);
    };
    if (const Reg free = loads_general(inst) ? inst[0].reg : free_register(function.info, rest, units(reg::r0, lr));
        free != Reg::None)
      return go_through(free, offset);
    const unsigned borrowed = std::countr_one(static_cast<u32>(units_of(inst, false) | units_of(inst, true)));
    out.push_back(function.make(PUSH, {number(1 << borrowed)}));
    go_through(static_cast<Reg>(borrowed), offset + (base == sp ? 4 : 0));
    out.push_back(function.make(POP, {number(1 << borrowed)}));
  }

  void prologue(const MachineFunction& function, const Frame& frame, Vec<Inst>& out) const override {
    FrameCode(function, frame, out).prologue();
  }
  void epilogue(const MachineFunction& function, const Frame& frame, const Inst& exit, Vec<Inst>& out) const override {
    FrameCode(function, frame, out).epilogue(exit);
  }
  void after_call(const MachineFunction& function, const Frame& /*frame*/, const CallSite& site,
                  Vec<Inst>& out) const override {
    if ((site.clobbers & unit(frame_pointer_for(function.info.features))) != 0)
      unsupported("a call that loses the frame pointer is not supported on this target");
    add_offset(function, sp, sp, -i64{site.popped_bytes}, out);
  }
  Inst entry_step(const MachineFunction& function) const override { return unwind::cfa(function, sp, 0); }

  void repair(const MachineFunction& function, const Frame& frame, const Inst& inst, Vec<Inst>& out) const override {
    if (inst.opcode == SET_JUMP || inst.opcode == SHORT_SET_JUMP) FrameCode(function, frame, out).find_base();
    if (inst.opcode != SET_STACK || frame.outgoing_align <= kStackAlign) return;
    unsupported("stack arguments that are aligned to more than {} bytes are not supported in a dynamic frame",
                kStackAlign);
  }
};

}  // namespace

const FrameHooks& frame_hooks() {
  static const Frames hooks;
  return hooks;
}

}  // namespace tessera::arm
