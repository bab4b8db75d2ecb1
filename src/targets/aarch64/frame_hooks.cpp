// AArch64 frames. From the top: room for arguments, the saved registers, with the frame record lowest among them,
// any vector registers that are saved whole, padding for realignment, the locals, and the outgoing arguments. Where the
// locals are few and nothing lies below them, they go above the saved registers instead, so that the first store makes
// the whole frame.
//
// Frame::pushed is how far that store moves the stack pointer.
#include "finish/frame/frame_hooks.h"

#include <algorithm>

#include "finish/frame/probes.h"
#include "finish/frame/unwind.h"
#include "support/error.h"
#include "targets/aarch64/hooks.h"
#include "targets/aarch64/operands.h"
#include "targets/aarch64/target.h"

namespace tessera::aarch64 {
namespace {

using reg::sp;

constexpr u64 kWord = 8, kStackAlign = 16;
constexpr u64 kMostPushed = 240, kMostPushedByPair = 496;
constexpr u64 kLongestProbeStep = 4080;
constexpr u64 kMostUnprobed = 1024;  // what the ABI lets a caller leave untouched above its stack pointer

u64 home_bytes(const FunctionInfo& info) { return align_up(info.frame().home_bytes, kStackAlign); }

// By their numbers. Most conventions keep only the lower halves of some, and those count as doubles.
u32 saved_vectors(const FunctionInfo& info, const Frame& frame) {
  if ((info.registers().callee_saved & unit(reg::upper15)) == 0) return 0;
  const UnitMask uppers = frame.saved >> index_of(reg::upper8) & 0xff;
  return static_cast<u32>(frame.saved >> index_of(reg::d0) | uppers << number_of(reg::q8));
}
u64 vector_bytes(const FunctionInfo& info, const Frame& frame) {
  return 2 * kWord * std::popcount(saved_vectors(info, frame));
}

// The registers that a frame saves, from its lowest address up, in pairs where they are of one kind.
class Saves {
 public:
  struct Group {
    Reg first;
    Reg second;  // or none
    i64 offset;
  };

  Saves(const FunctionInfo& info, const Frame& frame) {
    u64 rest = frame.saved | (info.registers().base_pointer == Reg::None ? 0 : unit(info.registers().base_pointer));
    rest &= ~(u64{saved_vectors(info, frame)} << index_of(reg::d0));
    if (info.frame().has_frame_pointer) {
      add(kFramePointer);
      add(kLink);
      rest &= ~(unit(kFramePointer) | unit(kLink));
    }
    for (; rest != 0; rest &= rest - 1) add(static_cast<Reg>(std::countr_zero(rest)));
  }

  std::span<const Group> groups() const { return {groups_, count_}; }
  u64 bytes() const { return align_up(bytes_, kStackAlign); }

 private:
  void add(Reg reg) {
    if (count_ != 0 && groups_[count_ - 1].second == Reg::None &&
        is_general(groups_[count_ - 1].first) == is_general(reg))
      groups_[count_ - 1].second = reg;
    else
      groups_[count_++] = {reg, Reg::None, static_cast<i64>(bytes_)};
    bytes_ += kWord;
  }

  Group groups_[32];
  size_t count_ = 0;
  u64 bytes_ = 0;
};

// `to` may be the stack pointer only if it is also `base`, or one instruction will do.
void add_offset(const MachineFunction& function, Reg to, Reg base, i64 offset, Vec<Inst>& out) {
  const auto add = [&](Reg from, i64 part) {
    out.push_back(function.make(ADDI_i64, {def(to), use(from), number(part)}));
  };
  if (is_addend(offset)) return add(base, offset);
  if (fits_unsigned(magnitude(offset), 24)) {
    add(base, offset - offset % 0x1000);
    return add(to, offset % 0x1000);
  }
  if (!fits_signed(offset, 32)) unsupported("an offset of {} bytes in the frame is not supported", offset);
  out.push_back(function.make(MOVI_i32, {def(kScratch), number(offset)}));
  out.push_back(function.make(ADD_X_i64_i32, {def(to), use(base), use(kScratch), number(1), number(0)}));
}

class FrameCode final : StackDescent {
 public:
  FrameCode(const MachineFunction& function, const Frame& frame, Vec<Inst>& out)
      : StackDescent(function.info),
        function_(function),
        info_(function.info),
        frame_(frame),
        out_(out),
        saves_(info_, frame) {}

  void prologue() {
    sign(PACIASP, PACIBSP);
    push_shadow();
    if (home_ != 0) {
      add_offset(function_, sp, sp, -home_, out_);
      out_.push_back(unwind::cfa_offset(function_, home_));
    }
    depth_ = home_ + static_cast<i64>(frame_.pushed);
    for (const Saves::Group& group : saves_.groups()) {
      store(group);
      if (group.offset == 0) out_.push_back(unwind::cfa_offset(function_, depth_));
      out_.push_back(unwind::saved(function_, group.first, group.offset - depth_));
      if (group.second != Reg::None) out_.push_back(unwind::saved(function_, group.second, group.offset + 8 - depth_));
    }
    if (info_.frame().has_frame_pointer) {
      add_offset(function_, kFramePointer, sp, 0, out_);
      out_.push_back(unwind::cfa_register(function_, kFramePointer));
    }
    push_vectors();
    if (info_.frame().stack_align != 0) realign();
    descend(info_.frame().stack_align != 0 ? frame_.size : frame_.size - depth_);
    if (info_.registers().base_pointer != Reg::None) add_offset(function_, info_.registers().base_pointer, sp, 0, out_);
  }

  // A signature holds only for the stack pointer that the function had on entry.
  void epilogue(i64 shift) {
    restore();
    const i64 unsigned_part = signs() ? shift : 0;
    if (unsigned_part < 0) unsupported("a signed return address is not supported where a tail call needs more stack");
    if (home_ + shift - unsigned_part != 0) add_offset(function_, sp, sp, home_ + shift - unsigned_part, out_);
    if (home_ != 0) out_.push_back(unwind::cfa_offset(function_, 0));
    sign(AUTIASP, AUTIBSP);
    if (unsigned_part != 0) add_offset(function_, sp, sp, unsigned_part, out_);
  }

  void after_call(const CallSite& site) {
    if (site.popped_bytes != 0) add_offset(function_, sp, sp, -i64{site.popped_bytes}, out_);
    if (info_.frame().has_frame_pointer && (site.clobbers & unit(kFramePointer)) != 0)
      add_offset(function_, kFramePointer, sp, static_cast<i64>(frame_.size - frame_.pushed) - home_, out_);
  }

  void align_down(i64 align) {
    add_offset(function_, kScratch, sp, 0, out_);
    emit(ANDI_i64, {def(sp), use(kScratch), number(-align)});
  }

 private:
  void restore() {
    const auto vectors = static_cast<i64>(vector_bytes(info_, frame_));
    if (info_.frame().stack_align != 0 || info_.frame().has_dynamic_stack) {
      add_offset(function_, sp, kFramePointer, -vectors, out_);
    } else {
      depth_ = static_cast<i64>(frame_.size);
      move_stack(static_cast<i64>(frame_.size - frame_.pushed) - home_ - vectors);
    }
    pop_vectors();
    const std::span<const Saves::Group> groups = saves_.groups();
    if (groups.empty()) return;
    for (size_t i = groups.size(); i-- > 0;) load(groups[i]);
    out_.push_back(unwind::cfa(function_, sp, home_));
    // A signal handler may overwrite what lies below the stack pointer.
    for (const Saves::Group& group : groups)
      for (const Reg reg : {group.first, group.second})
        if (reg != Reg::None) out_.push_back(unwind::restored(function_, reg));
    pop_shadow();
  }

  void note_step(i64 by) {
    depth_ -= by;
    if (!info_.frame().has_frame_pointer) out_.push_back(unwind::cfa_offset(function_, depth_));
  }

  void push_vectors() {
    for (u32 rest = saved_vectors(info_, frame_); rest != 0; rest &= rest - 1) {
      const Reg vector = register_after(reg::q0, std::countr_zero(rest));
      emit(STR_STEP_f128, {use(vector), def(sp), use(sp), number(-16), number(1)});
      note_step(-16);
      out_.push_back(unwind::saved(function_, vector, -depth_));
    }
  }
  void pop_vectors() {
    for (u32 rest = saved_vectors(info_, frame_); rest != 0; rest ^= std::bit_floor(rest)) {
      const Reg vector = register_after(reg::q0, std::bit_width(rest) - 1);
      emit(LDR_STEP_f128, {def(vector), def(sp), use(sp), number(16), number(0)});
      note_step(16);
      out_.push_back(unwind::restored(function_, vector));
    }
  }

  void emit(Opcode opcode, std::initializer_list<Operand> operands) {
    out_.push_back(function_.build(opcode, operands));
  }

  // A leaf's return address may never be in memory.
  bool saves_link() const { return info_.frame().has_frame_pointer || (frame_.saved & unit(kLink)) != 0; }

  bool signs() const {
    return info_.policy.signing == ReturnSigning::All ||
           (info_.policy.signing == ReturnSigning::NonLeaf && saves_link());
  }

  void sign(Opcode by_first_key, Opcode by_second_key) {
    if (!signs()) return;
    emit(info_.policy.hardening.signs_with_second_key ? by_second_key : by_first_key, {});
    out_.push_back(unwind::make(function_, UnwindStep::Kind::ToggleSigning));
  }

  // The shadow call stack grows upwards from x18.
  void push_shadow() {
    if (!info_.policy.hardening.has_shadow_call_stack || !saves_link()) return;
    emit(STR_STEP_i64, {use(kLink), def(reg::x18), use(reg::x18), number(kWord), number(0)});
    out_.push_back(unwind::make(function_, UnwindStep::Kind::ShadowPushed, reg::x18));
  }
  void pop_shadow() {
    if (!info_.policy.hardening.has_shadow_call_stack || !saves_link()) return;
    emit(LDR_STEP_i64, {def(kLink), def(reg::x18), use(reg::x18), number(-i64{kWord}), number(1)});
    out_.push_back(unwind::restored(function_, reg::x18));
  }

  void store(const Saves::Group& group) {
    const bool general = is_general(group.first), alone = group.second == Reg::None;
    const Operand first = use(group.first), second = use(group.second), offset = number(group.offset);
    const Operand by = number(-static_cast<i64>(frame_.pushed)), before = number(1);
    if (group.offset == 0 && alone)
      emit(general ? STR_STEP_i64 : STR_STEP_f64, {first, def(sp), use(sp), by, before});
    else if (group.offset == 0)
      emit(general ? STP_STEP_i64 : STP_STEP_f64, {first, second, def(sp), use(sp), by, before});
    else if (alone)
      emit(general ? STR_i64_r : STRF_f64, {use(sp), offset, {}, number(0), first});
    else
      emit(general ? STP_i64_rr : STPF_f64, {use(sp), offset, first, second});
  }

  void load(const Saves::Group& group) {
    const bool general = is_general(group.first), alone = group.second == Reg::None;
    const Operand first = def(group.first), second = def(group.second), offset = number(group.offset);
    const Operand by = number(static_cast<i64>(frame_.pushed)), after = number(0);
    if (group.offset == 0 && alone)
      emit(general ? LDR_STEP_i64 : LDR_STEP_f64, {first, def(sp), use(sp), by, after});
    else if (group.offset == 0)
      emit(general ? LDP_STEP_i64 : LDP_STEP_f64, {first, second, def(sp), use(sp), by, after});
    else if (alone)
      emit(general ? LDR_i64 : LDRF_f64, {first, use(sp), offset, {}, number(0)});
    else
      emit(general ? LDP_i64 : LDP_f64, {first, second, use(sp), offset});
  }

  // The unwind table must be right after each instruction.
  void move_stack(i64 by) {
    const i64 low = fits_unsigned(magnitude(by), 24) ? by % 0x1000 : 0;
    for (const i64 part : {by - low, low}) {
      if (part == 0) continue;
      add_offset(function_, sp, sp, part, out_);
      note_step(part);
    }
  }

  void realign() {
    if (probe_alignment_gap())
      add_offset(function_, sp, kFramePointer, -static_cast<i64>(vector_bytes(info_, frame_)), out_);
    align_down(info_.frame().stack_align);
    if (info_.policy.probe_stack) touch();
  }

  Limits limits() const override {
    const u64 interval = info_.policy.probe_interval;
    return {.least_probed = std::min(kMostUnprobed, interval),
            .step = std::min(interval, kLongestProbeStep),
            .touches_top = false,
            .may_leave_the_rest = false};
  }
  void step_down(u64 bytes) override { move_stack(-static_cast<i64>(bytes)); }
  void touch() override { emit(PROBE, {}); }

  void descend_in_loop(u64 bytes, u64 step) override {
    add_offset(function_, kScratch, sp, -static_cast<i64>(bytes), out_);
    depth_ += static_cast<i64>(bytes);
    if (!info_.frame().has_frame_pointer) out_.push_back(unwind::cfa(function_, kScratch, depth_));
    emit(PROBE_LOOP, {number(static_cast<i64>(step))});
    if (!info_.frame().has_frame_pointer) out_.push_back(unwind::cfa_register(function_, sp));
  }

  const MachineFunction& function_;
  const FunctionInfo& info_;
  const Frame& frame_;
  Vec<Inst>& out_;
  const Saves saves_;
  const i64 home_ = static_cast<i64>(home_bytes(info_));
  i64 depth_ = 0;  // of the stack pointer, below its value before the call
};

bool locals_use_frame_pointer(const FunctionInfo& info) {
  return info.frame().has_dynamic_stack && info.frame().stack_align == 0;
}
bool is_sum(const Inst& inst) { return inst.opcode == LEA || inst.opcode == LEA_STACK; }

// A prefetch counts as eight bytes.
i64 bytes_accessed(const Inst& inst, const Operand* address) {
  return inst.opcode == PRFM ? 8 : target()[inst].operands[address - inst.data].bytes;
}

class Frames final : public FrameHooks {
 public:
  bool addresses_downwards(const FunctionInfo& info) const override { return locals_use_frame_pointer(info); }

  void plan(const FunctionInfo& info, Frame& frame) const override {
    const Saves saves(info, frame);
    const u64 align = std::max<u64>(kStackAlign, info.frame().stack_align), locals = align_up(frame.locals_size, align);
    const bool is_fixed =
        info.frame().stack_align == 0 && !info.frame().has_dynamic_stack && info.frame().outgoing_bytes == 0;
    const u64 others = home_bytes(info) + vector_bytes(info, frame);
    if (is_fixed && others == 0 && saves.bytes() != 0 &&
        saves.bytes() + locals <= (saves.groups()[0].second == Reg::None ? kMostPushed : kMostPushedByPair)) {
      frame.size = frame.pushed = saves.bytes() + locals;
      frame.locals_depth = locals;
      return;
    }
    frame.pushed = saves.bytes();
    frame.locals_depth = locals + (info.frame().stack_align != 0 ? 0 : frame.pushed + others);
    frame.size = frame.locals_depth + align_up(info.frame().outgoing_bytes, align);
  }

  FrameAddress locate(const FunctionInfo& info, const Frame& frame, const FrameSlot& slot) const override {
    i64 offset = slot.offset;
    Reg base = sp;
    if (slot.kind != FrameSlot::Kind::Outgoing) {
      const bool is_incoming = slot.kind == FrameSlot::Kind::Incoming;
      if (!is_incoming) offset -= static_cast<i64>(frame.locals_depth);
      if (is_incoming ? info.frame().has_frame_pointer : locals_use_frame_pointer(info)) {
        base = kFramePointer;
        offset += static_cast<i64>(frame.pushed + home_bytes(info));
      } else {
        if (info.registers().base_pointer != Reg::None) base = info.registers().base_pointer;
        offset += static_cast<i64>(frame.size);
      }
    }
    return {base, offset};
  }

  void resolve(const FrameAddress& address, Operand* operand) const override {
    operand[kBase] = use(address.base);
    operand[kDisplacement].imm += address.offset;
  }

  bool is_out_of_reach(const FunctionInfo& /*info*/, const Inst& inst, const Operand* address) const override {
    const i64 offset = address[kDisplacement].imm;
    if (fits_signed(offset, 9)) return false;
    return is_sum(inst) ? !is_addend(offset) : !is_scaled(offset, bytes_accessed(inst, address));
  }

  void reach(const MachineFunction& function, std::span<const Inst> rest, Operand* address,
             Vec<Inst>& out) const override {
    const Inst& inst = rest[0];
    const i64 offset = address[kDisplacement].imm, low = offset & 0xfff;
    const i64 kept = is_sum(inst) || is_displacement(low, bytes_accessed(inst, address)) ? low : 0;
    add_offset(function, kScratch, address[kBase].reg, offset - kept, out);
    address[kBase] = use(kScratch);
    address[kDisplacement].imm = kept;
    out.push_back(inst);
  }

  void prologue(const MachineFunction& function, const Frame& frame, Vec<Inst>& out) const override {
    FrameCode(function, frame, out).prologue();
  }
  void epilogue(const MachineFunction& function, const Frame& frame, const Inst& exit, Vec<Inst>& out) const override {
    FrameCode(function, frame, out).epilogue(stack_shift(function.info, exit));
  }
  void after_call(const MachineFunction& function, const Frame& frame, const CallSite& site,
                  Vec<Inst>& out) const override {
    FrameCode(function, frame, out).after_call(site);
  }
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

}  // namespace tessera::aarch64
