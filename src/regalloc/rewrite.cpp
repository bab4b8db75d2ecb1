// Writes the allocation into the code: a register in every operand, and the moves of each gap and edge.
#include <utility>

#include "regalloc/allocation.h"
#include "regalloc/checker.h"

namespace tessera::regalloc {
namespace {

class Rewriter {
 public:
  Rewriter(Allocation& state, Trace* trace)
      : state_(state), function_(state.function), trace_(trace), mover_(state, trace), added_(state.arena) {}

  void run() {
    for (const VReg value : state_.defined) {
      const Web& web = state_.web_of(value);
      homes_[value.index] = web.split ? Reg::None : web.reg;
    }
    for (u32 number = 0; number < state_.blocks.size(); ++number) rewrite_block(number);
    // Adding blocks moves them all, so it comes last.
    for (const Edge* edge : added_) split_edge(*edge);
    for (const BlockId id : function_.order) {
      function_.blocks[id].params = {};
      for (MachineEdge& edge : function_.blocks[id].edges) edge.args = {};
    }
  }

 private:
  void rewrite_block(u32 number) {
    const Block& block = state_.blocks[number];
    id_ = function_.order[number];
    out_ = &block.machine->insts;
    original_ = out_->data();
    const u32 count = out_->size();
    *out_ = Vec<Inst>(state_.arena);
    out_->reserve(count + count / 4 + 2);
    if (block.in.size() == 1 && !ends_in_plain_jump(state_.blocks[block.in[0]->from])) {
      if (list_edge_moves(*block.in[0])) flush_edge(id_, *block.in[0]);
      if (trace_ != nullptr) trace_->add_arrival(id_);
    }
    if (debug_ != nullptr) note_parameters(block);
    const u32 last = step_of(block.end) - 1;
    for (u32 step = step_of(block.start) + 1; step <= last; ++step) {
      const bool is_settled = is_settled_in_registers(step);
      if (!is_settled)
        fill_gap(step);
      else if (state_.steps[step].moves != kNone || !mover_.empty())
        finish_gap(step);
      if (step == last) leave(block);
      if (is_settled)
        rewrite_settled(step);
      else
        for (Inst& inst : state_.steps[step].insts()) rewrite_inst(inst, step);
    }
  }

  // Most steps are so: each operand has its web's one register, and none needs a move.
  bool is_settled_in_registers(u32 number) const {
    const Step& step = state_.steps[number];
    if (!step.is_simple || debug_ != nullptr) return false;
    for (u32 left = step.virtuals; left != 0; left &= left - 1) {
      const Operand& operand = (*step.first)[std::countr_zero(left)];
      const Reg home = homes_[operand.index];
      if (home == Reg::None) return false;
      if (!operand.is_tied()) continue;
      const VReg def = (*step.first)[operand.variant].vreg();
      if (state_.values[def].web != state_.values[operand.vreg()].web ||
          state_.is_fresh(operand.vreg(), reads_at(number)))
        return false;
    }
    return true;
  }

  void finish_gap(u32 step) {
    add_listed(state_.steps[step].moves);
    if (!mover_.empty()) mover_.flush(id_, reads_at(step) - 1, reads_at(step));
  }

  void rewrite_settled(u32 number) {
    const Step& step = state_.steps[number];
    for (u32 left = step.virtuals; left != 0; left &= left - 1) {
      Operand& operand = (*step.first)[std::countr_zero(left)];
      operand.kind = Operand::Kind::Physical;
      operand.reg = homes_[std::exchange(operand.index, 0)];
      if (operand.is_def()) function_.written |= state_.target[operand.reg].units;
    }
    for (const Inst& inst : step.insts()) {
      if (trace_ != nullptr) trace_->add_original(id_, &inst - original_, inst, {}, nullptr);
      out_->push_back(inst);
    }
  }

  // They are in place once the moves so far have run.
  void note_parameters(const Block& block) {
    Vec<Effect> effects(state_.arena);
    for (const VReg param : block.machine->params)
      if (const Place place = state_.location_at(param, block.start).place())
        effects.push_back({.kind = Effect::Kind::Define, .to = place, .value = param});
    u32& note = out_->empty() ? block.machine->note : out_->back().note;
    note = debug_->add(note, effects);
  }

  bool ends_in_plain_jump(const Block& block) const {
    const Step& last = state_.steps[step_of(block.end) - 1];
    return last.count != 0 && last.first->opcode == kJump && block.out.size() == 1;
  }

  void add_listed(u32 list) {
    for (; list != kNone; list = state_.moves[list].next) mover_.add(state_.moves[list].move);
  }

  // A store within a web is not needed where the slot is up to date, which connect_holdings has worked out.
  void add_transfer(VReg to, Position at, VReg from, Position gap) {
    const bool within = state_.values[to].web == state_.values[from].web && !state_.is_fresh(from, gap);
    if (within && !state_.web_of(to).split) return;
    const Location destination = state_.location_at(to, at);
    if (!within || destination.is_register()) mover_.add({destination, state_.source_at(from, gap)});
  }

  void fill_gap(u32 step) {
    const Position gap = reads_at(step);
    add_listed(state_.steps[step].moves);
    UnitMask filled = 0;
    for (const Inst& inst : state_.steps[step].insts()) {
      for (const Operand& operand : inst.operands()) {
        if (!operand.is_virtual() || operand.is_def()) continue;
        if (operand.reg != Reg::None) {
          const UnitMask units = state_.target[operand.reg].units;
          const Web& web = state_.web_of(operand.vreg());
          if ((filled & units) == 0 && !arrives_in(operand.vreg(), operand.reg, gap))
            mover_.add({Location::in(operand.reg, web.info), state_.source_at(operand.vreg(), gap)});
          filled |= units;
        } else if (operand.is_tied()) {
          const VReg def = inst[operand.variant].vreg();
          if (state_.values[def].origin == Value::Origin::Tied) add_transfer(def, gap, operand.vreg(), gap);
        }
      }
    }
    if (!mover_.empty()) mover_.flush(id_, gap - 1, gap);
  }

  // Whether a value's own range has it in `reg` after the gap, so that another move puts it there.
  bool arrives_in(VReg value, Reg reg, Position gap) const {
    return state_.register_at(state_.web_of(value), gap) == reg && state_.is_live(value, gap);
  }

  void rewrite_inst(Inst& inst, u32 step) {
    if (inst.opcode == kNop) return;
    if (inst.opcode == kCopy && rewrite_whole_copy(inst, step)) return;
    UnitMask written = state_.clobbers(inst) & ~function_.info.half_kept(inst.site);
    SlotId slot;
    for (Operand& operand : inst.operands()) {
      if (operand.is_tied() && operand.is_virtual() && operand.reg == Reg::None) {
        const u32 def = inst[operand.variant].index;
        if (state_.values[VReg(def)].origin == Value::Origin::Tied) operand.index = def;
      }
      if (operand.is_virtual()) {
        const Web& web = state_.web_of(operand.vreg());
        if (operand.reg == Reg::None) {
          operand.reg = state_.register_at(web, operand.is_def() ? writes_at(step) : reads_at(step));
          if (operand.reg == Reg::None && web.remat != nullptr) return;
          if (operand.reg == Reg::None) slot = web.slot;
        } else if (operand.is_def()) {
          take_fixed_result(operand, step);
        }
        if (debug_ != nullptr && operand.is_def() && operand.part() == 0 && inst.opcode != kEntry)
          inst.note = debug_->add(inst.note, {.kind = Effect::Kind::Define,
                                              .to = operand.reg != Reg::None ? place_of(operand.reg) : place_of(slot),
                                              .value = operand.vreg()});
        make_physical(operand);
      }
      if (operand.kind == Operand::Kind::Physical && operand.is_def() && operand.reg != Reg::None)
        written |= state_.target[operand.reg].units;
    }
    if (inst.opcode != kEntry) function_.written |= written;
    if (trace_ != nullptr) trace_->add_original(id_, &inst - original_, inst, slot, fold_of(inst, step));
    emit(inst, step, slot);
  }

  // It keeps `index`, which a tied use that comes later still needs.
  void make_physical(Operand& operand) const {
    operand.kind = Operand::Kind::Physical;
    if (operand.part() != 0) operand.reg = state_.target[operand.reg].parts[operand.part() - 1];
    operand.imm = 0;
  }

  void take_fixed_result(const Operand& operand, u32 step) {
    const VReg value = operand.vreg();
    const Position next = reads_at(step + 1);
    if (!state_.values[value].ends_block && state_.is_live(value, next))
      mover_.add({state_.location_at(value, next), Location::in(operand.reg, state_.web_of(value).info)});
  }

  const MemoryForm* fold_of(const Inst& inst, u32 step) const {
    const u8 fold = state_.steps[step].fold;
    return fold != 0 ? &state_.target[inst].memory_forms[fold - 1] : nullptr;
  }

  void emit(const Inst& inst, u32 step, SlotId slot) {
    const MachineHooks& hooks = *state_.target.machine;
    if (inst.opcode == kUndefined) return;
    if (inst.opcode == kCopy && inst[0].reg != inst[1].reg) {
      out_->push_back(hooks.copy(function_, copied_, inst[0].reg, inst[1].reg));
      function_.inherit(out_->back(), inst);
    }
    if (inst.opcode == kCopy) return;
    for (Operand& operand : inst.operands()) {
      if (operand.kind == Operand::Kind::Physical) operand.index = 0;
    }
    if (slot)
      out_->push_back(with_memory_operand(function_, inst, *fold_of(inst, step), hooks.slot_address(function_, slot)));
    else
      out_->push_back(inst);
  }

  // False for a copy that has a part or a reserved register, which is rewritten as any other instruction is.
  bool rewrite_whole_copy(const Inst& copy, u32 step) {
    const auto is_whole = [](const Operand& each) { return each.is_virtual() && each.part() == 0; };
    if (!is_whole(copy[0]) || !is_whole(copy[1])) {
      const Operand& sized = is_whole(copy[0]) ? copy[0] : copy[1];
      const Type word = state_.target.pointer;
      copied_ = sized.is_virtual()
                    ? state_.web_of(sized.vreg()).info
                    : VRegInfo{state_.target.class_of(word, state_.info.features), static_cast<u8>(word.store_bytes())};
      return false;
    }
    const auto locate = [&](const Operand& operand, Position at) {
      return operand.reg != Reg::None ? Location::in(operand.reg, state_.web_of(operand.vreg()).info)
                                      : state_.location_at(operand.vreg(), at);
    };
    mover_.add({locate(copy[0], writes_at(step)), locate(copy[1], reads_at(step))});
    mover_.flush(id_, reads_at(step), writes_at(step));
    if (copy[0].reg != Reg::None) take_fixed_result(copy[0], step);
    return true;
  }

  // False if there are none.
  bool list_edge_moves(const Edge& edge) {
    add_listed(edge.moves);
    const Block& to = state_.blocks[edge.to];
    for (size_t i = 0; const VReg arg : edge.machine->args) {
      const VReg param = function_.blocks[function_.order[edge.to]].params[i++];
      if (arg) add_transfer(param, to.start, arg, state_.blocks[edge.from].end);
    }
    return !mover_.empty();
  }

  void flush_edge(BlockId block, const Edge& edge) {
    mover_.flush(block, state_.blocks[edge.from].end - 1, state_.blocks[edge.to].start);
  }

  // Makes the moves of those edges that can have them before the terminators.
  void leave(const Block& block) {
    const bool plain = ends_in_plain_jump(block);
    UnitMask hoisted = 0;
    for (const Edge& edge : block.out) {
      if ((!plain && state_.blocks[edge.to].in.size() == 1) || !list_edge_moves(edge)) continue;
      if (plain || should_hoist(block, edge, hoisted)) {
        flush_edge(id_, edge);
      } else {
        mover_.discard();
        added_.push_back(&edge);
      }
    }
  }

  // The moves of a critical edge may run on the other edges too if they harm nothing there, and cost less than a jump.
  bool should_hoist(const Block& block, const Edge& edge, UnitMask& hoisted) const {
    const std::span<const Move> moves = mover_.moves();
    const auto count = static_cast<Cost>(moves.size());
    if (2 * count * block.cost > (count + 2) * edge.cost) return false;
    const Inst& exit = *state_.steps[step_of(block.end) - 1].first;
    if (exit.opcode == kInlineAsm || state_.info.is_invoke(exit.site)) return false;
    UnitMask written = 0;
    for (const Move& move : moves) {
      if (!move.to.is_register()) return false;
      if (move.from.remat != nullptr && !state_.target[move.from.info.reg_class].contains(move.to.reg)) return false;
      written |= state_.target[move.to.reg].units;
    }
    if ((written & hoisted) != 0 || state_.occupancy.is_busy(written, block.end - 2, block.end)) return false;
    hoisted |= written;
    return true;
  }

  void split_edge(const Edge& edge) {
    MachineBlock block(state_.arena);
    block.frequency = edge.machine->frequency;
    const u32 outer = function_.blocks[function_.order[edge.from]].loop_depth;
    const u32 inner = function_.blocks[edge.machine->to].loop_depth;
    block.loop_depth = outer < inner ? outer : inner;
    block.edges = state_.arena.array<MachineEdge>(1, {edge.machine->to, edge.machine->frequency, {}});
    const BlockId id = function_.blocks.add(block);
    function_.order.push_back(id);
    list_edge_moves(edge);
    flush_edge(id, edge);
    function_.blocks[id].insts.push_back(function_.make(kJump, {Operand::edge(0)}));
    edge.machine->to = id;
  }

  Allocation& state_;
  MachineFunction& function_;
  Trace* trace_;
  DebugTrail* debug_ = state_.info.debug != nullptr && state_.info.debug->follows_values ? state_.info.debug : nullptr;
  ParallelMover mover_;
  Vec<const Edge*> added_;                                              // edges that need a block of their own
  Reg* homes_ = state_.arena.uninitialised<Reg>(state_.values.size());  // the register of a web that is not split
  BlockId id_;
  Vec<Inst>* out_ = nullptr;
  const Inst* original_ = nullptr;
  VRegInfo copied_;  // by the current instruction, if it is a copy
};

}  // namespace

void rewrite_code(Allocation& state, Trace* trace) { Rewriter(state, trace).run(); }

}  // namespace tessera::regalloc
