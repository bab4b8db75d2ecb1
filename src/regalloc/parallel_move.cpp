#include "regalloc/parallel_move.h"

#include <algorithm>
#include <utility>

#include "regalloc/allocation.h"
#include "regalloc/checker.h"
#include "regalloc/fold.h"
#include "support/error.h"

namespace tessera::regalloc {
namespace {

constexpr u32 kUnitCells = 8 * sizeof(UnitMask);

// How to keep the value that passes between `reg` and `slot`.
VRegInfo slot_access(const Target& target, const Location& reg, const Location& slot) {
  const RegClassId reg_class = reg.info.reg_class;
  const bool alike =
      reg_class == slot.info.reg_class || target[reg_class].overlaps[index_of(slot.info.reg_class)] != RegClassId::None;
  return {reg_class, alike ? slot.info.bytes : std::min(reg.info.bytes, slot.info.bytes)};
}

Inst remake(const MachineFunction& function, const Inst& original, const Operand& result) {
  Inst inst = function.make(original.opcode, original.operands());
  inst[0] = result;
  return inst;
}

}  // namespace

ParallelMover::ParallelMover(Allocation& state, Trace* trace)
    : state_(state),
      trace_(trace),
      moves_(state.arena),
      cells_(state.arena),
      ready_(state.arena),
      temporaries_(state.arena) {}

void ParallelMover::add(const Move& move) {
  if (move.to.is_same(move.from) || (move.from.remat != nullptr && move.from.remat->opcode == kUndefined)) return;
  moves_.push_back(move);
}

void ParallelMover::flush(BlockId block, Position before, Position after) {
  block_ = block;
  before_ = before;
  after_ = after;
  if (are_independent()) {
    for (const Move& move : moves_) emit(move);
  } else {
    order_moves();
  }
  moves_.clear();
}

// Whether the moves may simply be made in their order.
bool ParallelMover::are_independent() const {
  UnitMask written = 0;
  bool stored = false;
  for (const Move& move : moves_) {
    if (move.from.is_register() ? (state_.target[move.from.reg].units & written) != 0 : move.from.is_slot() && stored)
      return false;
    if (move.to.is_register())
      written |= state_.target[move.to.reg].units;
    else
      stored = true;
  }
  return true;
}

template <class Visit>
void ParallelMover::each_cell(const Location& location, Visit visit) {
  if (cells_.size() < kUnitCells + state_.info.slots.size()) cells_.resize(kUnitCells + state_.info.slots.size());
  if (location.is_slot()) visit(cells_[kUnitCells + location.index]);
  if (!location.is_register()) return;
  for (const unsigned unit : Units(state_.target[location.reg].units)) visit(cells_[unit]);
}

bool ParallelMover::is_ready(const Move& move) {
  bool unread = true;
  each_cell(move.to, [&](const Cell& cell) { unread &= cell.readers == 0; });
  return unread;
}

void ParallelMover::release(const Location& source) {
  each_cell(source, [&](Cell& cell) {
    if (--cell.readers == 0 && cell.writer != kNone) ready_.push_back(cell.writer);
  });
}

// A move is made once nothing still reads its destination. When only cycles are left, one source steps aside.
void ParallelMover::order_moves() {
  for (u32 i = moves_.size(); i-- != 0;) {
    each_cell(moves_[i].from, [](Cell& cell) { ++cell.readers; });
    each_cell(moves_[i].to, [i](Cell& cell) { cell.writer = i; });
    ready_.push_back(i);
  }
  const auto is_done = [](const Move& move) { return move.to.is_same(move.from); };
  for (u32 stuck = 0;; ++stuck) {
    while (!ready_.empty()) {
      Move& move = moves_[ready_.pop_back()];
      if (is_done(move) || !is_ready(move)) continue;
      emit(move);
      each_cell(move.to, [](Cell& cell) { cell.writer = kNone; });
      release(move.from);
      move.from = move.to;
    }
    for (; stuck < moves_.size(); ++stuck) {
      bool blocks = false;
      each_cell(moves_[stuck].from, [&](const Cell& cell) { blocks |= cell.writer != kNone; });
      if (blocks && !is_done(moves_[stuck])) break;
    }
    if (stuck >= moves_.size()) return;
    break_cycle(moves_[stuck]);
  }
}

void ParallelMover::break_cycle(Move& move) {
  const VRegInfo info = move.from.info;
  const Reg reg = free_register(info.reg_class);
  const Location aside = reg != Reg::None ? Location::in(reg, info) : Location::in(temporary_slot(info.bytes), info);
  each_cell(aside, [](Cell& cell) { ++cell.readers; });
  emit({aside, move.from});
  release(move.from);
  move.from = aside;
}

void ParallelMover::emit(const Move& move) {
  if (emit_direct(move.to, move.from)) return;
  const VRegInfo info = move.from.info;
  const Reg reg = free_register(info.reg_class);
  if (reg == Reg::None) return emit_through_borrowed(move);
  emit_direct(Location::in(reg, info), move.from);
  emit_direct(move.to, Location::in(reg, info));
}

// False if it takes a register on the way.
bool ParallelMover::emit_direct(const Location& to, const Location& from) {
  MachineFunction& function = state_.function;
  const Target& target = state_.target;
  const MachineHooks& hooks = *target.machine;
  VRegInfo kept{to.info.reg_class, std::min(to.info.bytes, from.info.bytes)};
  Inst inst;
  if (from.remat != nullptr && to.is_register()) {
    if (!target[from.info.reg_class].contains(to.reg)) return false;
    inst = remake(function, *from.remat, Operand::physical(to.reg, Operand::kDef));
  } else if (from.remat != nullptr) {
    const std::span<const MemoryForm> forms = target[*from.remat].memory_forms;
    const auto form = std::ranges::find_if(forms, [&](const MemoryForm& each) {
      return each.operand == 0 && each.bytes == to.info.bytes && each.align <= state_.target.spill_align(each.bytes);
    });
    if (form == forms.end()) return false;
    inst = with_memory_operand(function, *from.remat, *form, hooks.slot_address(function, to.slot()));
  } else if (to.is_register() && from.is_register()) {
    inst = hooks.copy(function, kept, to.reg, from.reg);
  } else if (to.is_register()) {
    inst = hooks.reload(function, kept = slot_access(target, to, from), to.reg, from.slot());
  } else if (from.is_register()) {
    inst = hooks.spill(function, kept = slot_access(target, from, to), to.slot(), from.reg);
  } else {
    return false;
  }
  if (to.is_register()) function.written |= target[to.reg].units;
  if (DebugTrail* debug = function.info.debug) {
    inst.origin = from.remat != nullptr && function.gives_reasons() ? from.remat->origin : 0;
    inst.note = debug->add(0, {Effect::Kind::Copy, to.place(), from.place()});
  }
  function.blocks[block_].insts.push_back(inst);
  if (trace_ != nullptr) trace_->add_move(block_, {to, from}, kept.bytes);
  return true;
}

// The borrowed register is saved as the widest value that could be in it. The checker sees only the net effect.
void ParallelMover::emit_through_borrowed(const Move& move) {
  const Target& target = state_.target;
  const std::span<const Choice> choices = state_.choices(move.from.info.reg_class);
  const UnitMask avoided = move.to.is_register() ? target[move.to.reg].units : 0;
  const auto choice = std::ranges::find_if(choices, [&](const Choice& each) { return (each.units & avoided) == 0; });
  TESSERA_CHECK(choice != choices.end());
  if (widest_.empty()) {
    widest_ = state_.arena.array<u8>(target.classes.size());
    for (const VReg value : state_.defined) {
      const VRegInfo info = state_.web_of(value).info;
      widest_[index_of(info.reg_class)] = std::max(widest_[index_of(info.reg_class)], info.bytes);
    }
  }
  const Location through = Location::in(choice->reg, move.from.info);
  Location whole = through;
  for (u8 id = 0; id < widest_.size(); ++id) {
    if (widest_[id] <= whole.info.bytes) continue;
    for (const Reg reg : target.classes[id].registers) {
      const UnitMask units = target[reg].units;
      if ((choice->units & ~units) == 0 && (units & avoided) == 0)
        whole = Location::in(reg, {static_cast<RegClassId>(id), widest_[id]});
    }
  }
  const Location saved = Location::in(temporary_slot(whole.info.bytes), whole.info);
  Trace* const trace = std::exchange(trace_, nullptr);
  emit_direct(saved, whole);
  emit_direct(through, move.from);
  emit_direct(move.to, through);
  emit_direct(whole, saved);
  trace_ = trace;
  if (trace_ != nullptr) trace_->add_move(block_, move, std::min(move.to.info.bytes, move.from.info.bytes));
}

Reg ParallelMover::free_register(RegClassId reg_class) {
  for (const Choice& choice : state_.choices(reg_class)) {
    if (state_.needs_saving(choice.units) || state_.occupancy.is_busy(choice.units, before_, before_ + 1) ||
        state_.occupancy.is_busy(choice.units, after_, after_ + 1))
      continue;
    if (is_ready({.to = Location::in(choice.reg, {})})) return choice.reg;
  }
  return Reg::None;
}

SlotId ParallelMover::temporary_slot(u32 bytes) {
  const u32 size = std::bit_ceil(bytes);
  for (const SlotId slot : temporaries_) {
    if (state_.info.slots[slot].size == size && is_ready({.to = Location::in(slot, {})})) return slot;
  }
  temporaries_.push_back(
      state_.info.slots.add({.kind = FrameSlot::Kind::Spill, .align = state_.target.spill_align(size), .size = size}));
  return temporaries_.back();
}

}  // namespace tessera::regalloc
