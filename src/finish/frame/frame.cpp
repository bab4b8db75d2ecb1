// Gives the slots that are still in use their places, and brackets the function with its prologue and epilogues.
#include <algorithm>

#include "finish/finish.h"
#include "finish/frame/frame_hooks.h"
#include "finish/frame/shrink_wrap.h"
#include "finish/frame/unwind.h"
#include "machine/stack_map.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr u64 kMaxLocalsBytes = u64{5} << 28;

// How likely a slot is to overflow.
enum class Exposure : u8 { Spill, Scalar, SmallArray, LargeArray };

Exposure exposure_of(const FrameSlot& slot) {
  constexpr u64 kLargeArrayBytes = 8;
  if (slot.kind == FrameSlot::Kind::Spill) return Exposure::Spill;
  if (!slot.has_array) return Exposure::Scalar;
  return slot.size < kLargeArrayBytes ? Exposure::SmallArray : Exposure::LargeArray;
}

class FrameBuilder {
 public:
  explicit FrameBuilder(MachineFunction& function)
      : function_(function),
        info_(function.info),
        hooks_(*info_.target.frame),
        references_(info_.arena),
        counts_(info_.arena, info_.slots.size()) {}

  void build() {
    if (!info_.slots.empty()) {
      find_references();
      if (info_.frame().has_stack_maps) each_mapped_slot([&](const StackMap&, auto& place) { ++counts_[place.slot]; });
      place_slots();
    }
    if (info_.global.attrs->naked) {
      if (frame_.locals_size != 0) unsupported("a naked function cannot have a frame");
    } else {
      frame_.saved = info_.frame().saves_all_registers ? info_.registers().callee_saved
                                                       : function_.written & info_.registers().callee_saved;
    }
    hooks_.plan(info_, frame_);
    function_.frame_bytes = frame_.size + (info_.frame().stack_align != 0 ? frame_.pushed : 0);
    const Vec<BlockId> prologues = may_shrink_wrap() ? shrink_wrap(function_) : Vec<BlockId>(info_.arena);
    resolve_references();
    if (info_.frame().has_stack_maps) resolve_stack_maps();
    if (info_.global.attrs->naked) return;
    if (info_.frame().calls_move_pointers) follow_calls();
    if (info_.registers().base_pointer != Reg::None) repair_pointers();
    if (prologues.empty()) add_prologue(function_.order[0]);
    for (const BlockId id : prologues) add_prologue(id);
    if (!prologues.empty()) record_steps_out();
    for (const BlockId id : function_.order) add_way_out(function_.blocks[id]);
  }

 private:
  struct Reference {
    const Inst* inst;
    Operand* operand;
  };

  // Probes use registers that are sure to be free only at the entry.
  bool may_shrink_wrap() const {
    const bool has_frame = frame_.saved != 0 || info_.frame().has_calls || info_.frame().has_frame_pointer;
    const bool probes =
        info_.policy.probe_stack && frame_.size + info_.frame().stack_align >= info_.policy.probe_interval;
    return has_frame && function_.order.size() > 2 && info_.optimise && !info_.min_size && !info_.frame().is_observed &&
           !info_.frame().calls_returns_twice && !info_.global.attrs->naked && !probes;
  }

  void record_steps_out() {
    Vec<Inst> steps(info_.arena, {hooks_.entry_step(function_)});
    for (const Inst& inst : function_.steps_into_frame)
      if (unwind::step_of(inst).kind == UnwindStep::Kind::Saved) steps.push_back(unwind::undone(function_, inst));
    function_.steps_out_of_frame = steps;
  }

  void find_references() {
    references_.reserve(size_t{4} * info_.slots.size());
    for (const BlockId id : function_.order) {
      for (const Inst& inst : function_.blocks[id].insts) {
        for (Operand& operand : inst.operands()) {
          if (operand.kind != Operand::Kind::Slot) continue;
          references_.push_back({&inst, &operand});
          ++counts_[SlotId(operand.index)];
        }
      }
    }
  }

  // Those that the code never reads are there all the same.
  void locate_arguments(DebugTrail& trail) const {
    trail.slots.resize(info_.slots.size());
    trail.locals_depth = frame_.locals_depth;
    for (SlotId id(0); id.index < info_.slots.size(); ++id.index)
      if (info_.slots[id].kind == FrameSlot::Kind::Incoming)
        trail.slots[id] = hooks_.locate(info_, frame_, info_.slots[id]);
  }

  // The references are in the order of the code, and shrink-wrapping has left their blocks as they were.
  void resolve_references() {
    Vec<Reference> far(info_.arena);
    if (info_.debug != nullptr) locate_arguments(*info_.debug);
    for (const Reference& reference : references_) {
      FrameAddress address = hooks_.locate(info_, frame_, info_.slots[SlotId(reference.operand->index)]);
      if (info_.debug != nullptr) info_.debug->slots[SlotId(reference.operand->index)] = address;
      address.offset += reference.operand->imm;
      hooks_.resolve(address, reference.operand);
      if (hooks_.is_out_of_reach(info_, *reference.inst, reference.operand)) far.push_back(reference);
    }
    const Reference* next = far.begin();
    for (const BlockId id : function_.order) {
      if (next == far.end()) return;
      Vec<Inst> insts(info_.arena);
      const std::span<const Inst> body = function_.blocks[id].insts;
      for (const Inst& inst : body) {
        if (next == far.end() || next->inst != &inst) {
          insts.push_back(inst);
          continue;
        }
        hooks_.reach(function_, body.subspan(&inst - body.data()), next->operand, insts);
        function_.inherit(insts.back(), inst);
        while (next != far.end() && next->inst == &inst) ++next;
      }
      function_.blocks[id].insts = insts;
    }
    TESSERA_CHECK(next == far.end());
  }

  // Slots with the most references for their size go nearest the base, where offsets are short.
  Vec<SlotId> order_slots() {
    Vec<SlotId> order(info_.arena);
    for (SlotId id(0); id.index < info_.slots.size(); ++id.index) {
      const FrameSlot& slot = info_.slots[id];
      if (slot.kind == FrameSlot::Kind::Outgoing) frame_.outgoing_align = std::max(frame_.outgoing_align, slot.align);
      const bool is_placed = slot.kind == FrameSlot::Kind::Incoming || slot.kind == FrameSlot::Kind::Outgoing;
      if (!is_placed && counts_[id] != 0 && id != info_.frame().stack_guard) order.push_back(id);
    }
    if (info_.optimise) {
      std::ranges::sort(order, [&](SlotId a, SlotId b) {
        const u64 left = counts_[a] * info_.slots[b].size;
        const u64 right = counts_[b] * info_.slots[a].size;
        return left != right ? left > right : a < b;
      });
    }
    if (hooks_.addresses_downwards(info_)) std::ranges::reverse(order);
    if (info_.frame().stack_guard) {
      // An overflow must run into the guard, and past no spilled value or scalar on its way.
      Vec<SlotId> parted(info_.arena);
      for (const Exposure wanted : {Exposure::Spill, Exposure::Scalar, Exposure::SmallArray, Exposure::LargeArray})
        for (const SlotId id : order)
          if (exposure_of(info_.slots[id]) == wanted) parted.push_back(id);
      order = parted;
      order.push_back(info_.frame().stack_guard);
    }
    return order;
  }

  // The latest gap that alignment has left takes later slots that fit in it.
  void place_slots() {
    u64 end = 0;
    u64 gap = 0;
    u64 gap_end = 0;
    for (const SlotId id : order_slots()) {
      FrameSlot& slot = info_.slots[id];
      slot.align = std::max<u32>(slot.align, info_.policy.cpu.least_slot_align);
      frame_.locals_align = std::max(frame_.locals_align, slot.align);
      u64 offset = align_up(gap, slot.align);
      if (offset + slot.size <= gap_end && !info_.frame().stack_guard) {
        gap = offset + slot.size;
      } else {
        offset = align_up(end, slot.align);
        if (offset != end) {
          gap = end;
          gap_end = offset;
        }
        end = offset + slot.size;
      }
      slot.offset = static_cast<i64>(offset);
    }
    if (end > kMaxLocalsBytes) unsupported("a frame of {} bytes is not supported", end);
    frame_.locals_size = end;
  }

  template <class Visit>
  void each_mapped_slot(Visit visit) {
    for (const CallSite& site : info_.sites)
      for (StackMap::Location& place : site.map != nullptr ? site.map->locations : std::span<StackMap::Location>())
        if (place.slot) visit(*site.map, place);
  }

  // A collector that walks the stack by the sizes of frames knows no frame pointer.
  void resolve_stack_maps() {
    const bool is_fixed = !info_.frame().has_dynamic_stack && info_.frame().stack_align == 0;
    const Reg stack_pointer = hooks_.locate(info_, frame_, {.kind = FrameSlot::Kind::Outgoing}).base;
    each_mapped_slot([&](const StackMap& map, StackMap::Location& place) {
      const FrameSlot& slot = info_.slots[place.slot];
      FrameAddress address = hooks_.locate(info_, frame_, slot);
      if (map.is_statepoint && is_fixed && slot.kind == FrameSlot::Kind::Local)
        address = {stack_pointer, slot.offset + static_cast<i64>(frame_.size - frame_.locals_depth)};
      place.reg = address.base;
      place.number += address.offset;
    });
  }

  void follow_calls() {
    for (const BlockId id : function_.order) {
      Vec<Inst> insts(info_.arena);
      for (const Inst& inst : function_.blocks[id].insts) {
        insts.push_back(inst);
        if (inst.site != 0 && inst.opcode != kInlineAsm && !info_.target[inst].is(InstInfo::kLeaves))
          hooks_.after_call(function_, frame_, info_.sites[inst.site - 1], insts);
      }
      function_.blocks[id].insts = insts;
    }
  }

  void repair_pointers() {
    for (const BlockId id : function_.order) {
      Vec<Inst> repaired(info_.arena);
      for (const Inst& inst : function_.blocks[id].insts) {
        repaired.push_back(inst);
        hooks_.repair(function_, frame_, inst, repaired);
      }
      function_.blocks[id].insts = repaired;
    }
  }

  void add_prologue(BlockId id) {
    Vec<Inst> insts(info_.arena);
    hooks_.prologue(function_, frame_, insts);
    if (info_.debug != nullptr) {
      u32& note = insts.empty() ? function_.blocks[id].note : insts.back().note;
      note = info_.debug->add(note, {Effect::Kind::EnterFrame});
    }
    if (insts.empty()) return;
    Vec<Inst> steps(info_.arena);
    for (const Inst& inst : insts)
      if (inst.opcode == kUnwind) steps.push_back(inst);
    function_.steps_into_frame = steps;
    insts.append(function_.blocks[id].insts);
    function_.blocks[id].insts = insts;
  }

  void add_way_out(MachineBlock& block) {
    Vec<Inst>& insts = block.insts;
    if (insts.empty() || !info_.target[insts.back()].is(InstInfo::kLeaves)) return;
    const Inst exit = insts.pop_back();
    const u32 first = insts.size();
    if (!block.starts_frameless) hooks_.epilogue(function_, frame_, exit, insts);
    if (info_.debug != nullptr && first != insts.size()) {
      insts[first].origin = exit.origin;
      insts[first].note = info_.debug->add(0, {Effect::Kind::LeaveFrame});
    }
    insts.push_back(hooks_.way_out(function_, exit));
  }

  MachineFunction& function_;
  FunctionInfo& info_;
  const FrameHooks& hooks_;
  Frame frame_;
  Vec<Reference> references_;
  Table<SlotId, u32> counts_;
};

}  // namespace

void lay_out_frame(MachineFunction& function) { FrameBuilder(function).build(); }

}  // namespace tessera
