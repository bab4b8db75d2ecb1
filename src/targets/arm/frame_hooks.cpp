// ARM frames. From the top: the homes of arguments that came in registers, the saved general registers, the saved
// doubles, padding, the locals, and the outgoing arguments. The frame pointer points at its own saved value, with the
// return address above it, so any saved registers between those two get a push of their own.
//
// No register is kept for the frame's code. A prologue or an epilogue uses lr, and an access that is out of reach finds
// a free register or borrows one.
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

// The registers that a frame saves: two masks, and a run of doubles from d8.
struct Saves {
  Saves(const FunctionInfo& info, const Frame& frame)
      : first(static_cast<u16>(frame.saved)),
        doubles((std::bit_width(static_cast<u16>(frame.saved >> index_of(reg::s16))) + 1) / 2) {
    if (!info.frame().has_frame_pointer) return;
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
        frame_pointer_(frame_pointer_for(info_.features)) {}

  void prologue() {
    move_stack(-i64{info_.frame().home_bytes});
    push(saves_.first);
    if (info_.frame().has_frame_pointer) {
      add_offset(function_, frame_pointer_, sp, depth_ - frame_pointer_depth(info_), out_);
      out_.push_back(unwind::cfa(function_, frame_pointer_, frame_pointer_depth(info_)));
    }
    push(saves_.second);
    if (saves_.doubles != 0) emit(VPUSH, {number(saves_.doubles)});
    for (unsigned i = saves_.doubles; i-- > 0;) note_saved(register_after(reg::d8, i), 2 * kWord);
    if (info_.frame().stack_align != 0) realign();
    descend(info_.frame().stack_align != 0 ? frame_.size : frame_.size - frame_.pushed);
    if (!info_.frame().has_frame_pointer && depth_ != 0) out_.push_back(unwind::cfa_offset(function_, depth_));
    if (info_.registers().base_pointer != Reg::None) add_offset(function_, info_.registers().base_pointer, sp, 0, out_);
  }

  void epilogue() {
    if (info_.frame().stack_align != 0 || info_.frame().has_dynamic_stack)
      return_to_saves();
    else
      move_stack(static_cast<i64>(frame_.size - frame_.pushed));
    if (saves_.doubles != 0) emit(VPOP, {number(saves_.doubles)});
    for (const u32 mask : {saves_.second, saves_.first})
      if (mask != 0) emit(POP, {number(mask)});
    move_stack(info_.frame().home_bytes);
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

  void push(u32 mask) {
    if (mask != 0) emit(PUSH, {number(mask)});
    for (unsigned i = std::bit_width(mask); i-- > 0;)
      if ((mask >> i & 1) != 0) note_saved(register_after(reg::r0, i), kWord);
  }

  void move_stack(i64 by) {
    add_offset(function_, sp, sp, by, out_);
    depth_ -= by;
  }

  // Thumb can only add to the stack pointer, or copy to it.
  void return_to_saves() {
    const i64 offset = frame_pointer_depth(info_) - static_cast<i64>(frame_.pushed);
    if (offset == 0 || !is_thumb(info_)) return add_offset(function_, sp, frame_pointer_, offset, out_);
    add_offset(function_, lr, frame_pointer_, offset, out_);
    emit(SET_STACK, {use(lr)});
  }

  void touch() override { emit(STR_i32, {use(sp), number(0), {}, number(0), use(reg::r0)}); }

  // A probe writes, so it must miss the saves.
  void find_aligned_top(Reg to) {
    const u64 depth = frame_.pushed + (info_.policy.probe_stack ? kWord : 0);
    add_offset(function_, to, frame_pointer_, frame_pointer_depth(info_) - static_cast<i64>(depth), out_);
    emit(BFC, {def(to), use(to), number(0), number(std::countr_zero(info_.frame().stack_align))});
  }

  void realign() {
    if (probe_alignment_gap()) return_to_saves();
    find_aligned_top(lr);
    emit(SET_STACK, {use(lr)});
    if (info_.policy.probe_stack) touch();
  }

  Limits limits() const override {
    const u64 interval = info_.policy.probe_interval;
    return {.least_probed = std::min(kMostUnprobed, interval),
            .step = std::bit_floor(std::min(interval, kLongestProbeStep)),
            .touches_top = false,
            .may_leave_the_rest = false};
  }
  void step_down(u64 bytes) override { move_stack(-static_cast<i64>(bytes)); }

  void descend_in_loop(u64 bytes, u64 step) override {
    add_offset(function_, lr, sp, -static_cast<i64>(bytes), out_);
    emit(PROBE_LOOP, {number(static_cast<i64>(step))});
    depth_ += static_cast<i64>(bytes);
  }

  const MachineFunction& function_;
  const FunctionInfo& info_;
  const Frame& frame_;
  Vec<Inst>& out_;
  const Saves saves_;
  const Reg frame_pointer_;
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

UnitMask units_of(const Inst& inst, bool written) {
  UnitMask found = 0;
  for (const Operand& operand : inst.operands())
    if (operand.kind == Operand::Kind::Physical && operand.is_def() == written) found |= target()[operand.reg].units;
  return found;
}

// A general register that the code overwrites before it reads it, if one shows itself soon.
Reg free_register(const FunctionInfo& info, std::span<const Inst> rest) {
  constexpr size_t kMostSearched = 24;
  UnitMask needed = info.registers().reserved | ~units(reg::r0, lr);
  for (const Inst& inst : rest.first(std::min(rest.size(), kMostSearched))) {
    needed |= units_of(inst, false);
    const UnitMask clobbered = target()[inst].clobbers | (inst.site != 0 ? info.sites[inst.site - 1].clobbers : 0);
    if (const UnitMask free = (units_of(inst, true) | clobbered) & ~needed; free != 0)
      return static_cast<Reg>(std::countr_zero(static_cast<u32>(free)));
  }
  return Reg::None;
}

class Frames final : public FrameHooks {
 public:
  bool addresses_downwards(const FunctionInfo& info) const override { return locals_use_frame_pointer(info); }

  void plan(const FunctionInfo& info, Frame& frame) const override {
    frame.saved &=
        ~info.registers().reserved & ((info.features & feature::fpregs) != 0 ? ~UnitMask{0} : units(reg::r0, lr));
    if (info.frame().has_frame_pointer) frame.saved |= unit(frame_pointer_for(info.features)) | unit(lr);
    if (info.registers().base_pointer != Reg::None) frame.saved |= unit(info.registers().base_pointer);
    if (info.policy.probe_stack && frame.locals_size + info.frame().outgoing_bytes >= info.policy.probe_interval)
      frame.saved |= unit(lr);
    const bool is_bare = frame.locals_size == 0 && info.frame().outgoing_bytes == 0 && info.frame().stack_align == 0;
    const bool must_align =
        !is_bare || info.frame().has_calls || info.frame().has_dynamic_stack || info.frame().is_observed;
    // Saving one more register aligns the stack at no cost.
    const UnitMask spare = units(reg::r4, reg::r11) & ~frame.saved & ~info.registers().reserved;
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
    return !holds_offset(inst, address[kDisplacement].imm, is_thumb(info));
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
    if (const Reg free = loads_general(inst) ? inst[0].reg : free_register(function.info, rest); free != Reg::None)
      return go_through(free, offset);
    const unsigned borrowed = std::countr_one(static_cast<u32>(units_of(inst, false) | units_of(inst, true)));
    out.push_back(function.make(PUSH, {number(1 << borrowed)}));
    go_through(static_cast<Reg>(borrowed), offset + (base == sp ? 4 : 0));
    out.push_back(function.make(POP, {number(1 << borrowed)}));
  }

  void prologue(const MachineFunction& function, const Frame& frame, Vec<Inst>& out) const override {
    FrameCode(function, frame, out).prologue();
  }
  void epilogue(const MachineFunction& function, const Frame& frame, const Inst& /*exit*/,
                Vec<Inst>& out) const override {
    FrameCode(function, frame, out).epilogue();
  }
  Inst entry_step(const MachineFunction& function) const override { return unwind::cfa(function, sp, 0); }

  void repair(const MachineFunction& function, const Frame& frame, const Inst& inst, Vec<Inst>& out) const override {
    if (inst.opcode == SET_JUMP) FrameCode(function, frame, out).find_base();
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
