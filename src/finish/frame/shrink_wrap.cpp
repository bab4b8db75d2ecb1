// Lets the early exits of a function run before its prologue.
//
// The frameless region is a loop-free part of the function that holds the entry and all of its own predecessors.
// Control leaves it by returning, or through a prologue, and never comes back. So each path runs at most one prologue,
// and every block is either always framed or never. A short return that framed code reaches too is copied to keep that.
//
// Nothing in the region calls, names a slot or a reserved register, or writes a callee-saved one. The allocator puts
// long-lived values in callee-saved registers from the start, so within the region each of those is renamed:
//
// - to the register of which it only ever holds a copy, if that one lasts, and the copy is put off; or else
// - to a register that the region and its returns never mention.
//
// Each prologue is followed by the copies that put the values back. Their sources are not callee-saved and their
// destinations are, so they may go in any order.
#include "finish/frame/shrink_wrap.h"

#include <algorithm>
#include <utility>

namespace tessera {
namespace {

constexpr u32 kMostBlocks = 24;
constexpr u32 kMostPrologues = 2;
constexpr u32 kMostCopiedInstructions = 6;  // of a return that framed code shares
constexpr float kLeastExitFrequency = 0.05F;

class ShrinkWrapper {
 public:
  explicit ShrinkWrapper(MachineFunction& function)
      : function_(function),
        info_(function.info),
        target_(info_.target),
        states_(info_.arena, function.blocks.size()),
        candidates_(info_.arena),
        region_(info_.arena),
        returns_(info_.arena),
        framed_(info_.arena),
        renamings_(info_.arena) {}

  Vec<BlockId> run() {
    if (needs_frame(function_.order[0])) return Vec<BlockId>(info_.arena);
    find_candidates();
    for (u32 count = candidates_.size(); count > 0; --count)
      if (exit_frequency(candidates_[count - 1]) > 0 && choose_region(count) && choose_registers()) return apply();
    return Vec<BlockId>(info_.arena);
  }

 private:
  struct State {
    u32 unseen_predecessors = 0;
    bool is_short_return = false;
    bool is_in_region = false;
    BlockId stand_in;  // where the region's edges to this block go
  };
  struct Renaming {
    Reg from;
    Reg to = Reg::None;
    u32 defs = 0;
    Inst* def = nullptr;  // one of them
    Inst restore;
  };

  bool is_callee_saved(Reg reg) const { return (target_[reg].units & info_.registers().callee_saved) != 0; }
  RegClassId address_class() const { return target_.class_of(target_.pointer, info_.features); }

  bool needs_frame(const Inst& inst) const {
    if (inst.opcode == kInlineAsm) return true;
    const InstInfo& described = target_[inst];
    if ((inst.site != 0 && !described.is(InstInfo::kLeaves)) ||
        (described.clobbers & info_.registers().callee_saved) != 0)
      return true;
    for (u32 i = 0; i < inst.count; ++i) {
      const Operand& operand = inst[i];
      if (operand.kind == Operand::Kind::Slot) return true;
      if (operand.kind != Operand::Kind::Physical) continue;
      if ((target_[operand.reg].units & info_.registers().reserved) != 0) return true;
      const bool may_be_renamed = i < described.operands.size() && described.operands[i].fixed == Reg::None &&
                                  described.operands[i].reg_class == address_class();
      if (is_callee_saved(operand.reg) && !may_be_renamed) return true;
    }
    return false;
  }

  bool leaves(BlockId id) const { return target_[function_.blocks[id].insts.back()].is(InstInfo::kLeaves); }

  bool needs_frame(BlockId id) const {
    const MachineBlock& block = function_.blocks[id];
    if (block.address_taken || block.insts.empty() || (block.insts.back().opcode != kJump && !leaves(id))) return true;
    return std::ranges::any_of(block.insts, [&](const Inst& inst) { return needs_frame(inst); });
  }

  // The blocks that could be in the region, each after all its predecessors.
  void find_candidates() {
    for (const BlockId id : function_.order)
      for (const MachineEdge& edge : function_.blocks[id].edges) ++states_[edge.to].unseen_predecessors;
    candidates_.push_back(function_.order[0]);
    for (u32 i = 0; i < candidates_.size(); ++i) {
      for (const MachineEdge& edge : function_.blocks[candidates_[i]].edges) {
        State& next = states_[edge.to];
        const MachineBlock& block = function_.blocks[edge.to];
        if (block.edges.empty() && block.insts.size() <= kMostCopiedInstructions && !needs_frame(edge.to))
          next.is_short_return = true;
        else if (--next.unseen_predecessors == 0 && candidates_.size() < kMostBlocks && !needs_frame(edge.to))
          candidates_.push_back(edge.to);
      }
    }
  }

  // How often the function returns straight from this block.
  float exit_frequency(BlockId id) const {
    const MachineBlock& block = function_.blocks[id];
    float frequency = block.edges.empty() ? block.frequency : 0;
    for (const MachineEdge& edge : block.edges) frequency += states_[edge.to].is_short_return ? edge.frequency : 0;
    return frequency;
  }

  // Of the first `count` candidates, takes those that lead to a return within the region.
  bool choose_region(u32 count) {
    for (const BlockId id : region_) states_[id].is_in_region = false;
    region_.clear();
    returns_.clear();
    framed_.clear();
    float exits = 0;
    while (count-- > 0) {
      const BlockId id = candidates_[count];
      const std::span<const MachineEdge> edges = function_.blocks[id].edges;
      const auto stays = [&](const MachineEdge& edge) { return states_[edge.to].is_in_region; };
      if (exit_frequency(id) == 0 && std::ranges::none_of(edges, stays)) continue;
      exits += exit_frequency(id);
      states_[id].is_in_region = true;
      region_.push_back(id);
      for (const MachineEdge& edge : edges) {
        Vec<BlockId>& list = states_[edge.to].is_short_return ? returns_ : framed_;
        if (!stays(edge) && std::ranges::find(list, edge.to) == list.end()) list.push_back(edge.to);
      }
    }
    return !framed_.empty() && framed_.size() <= (info_.opt_size ? 1 : kMostPrologues) &&
           exits >= kLeastExitFrequency * static_cast<float>(framed_.size() * framed_.size());
  }

  Renaming& renaming_of(Reg reg) {
    Renaming* found = std::ranges::find(renamings_, reg, &Renaming::from);
    if (found != renamings_.end()) return *found;
    renamings_.push_back({reg});
    return renamings_.back();
  }

  void survey(BlockId id, bool is_shared) {
    for (Inst& inst : function_.blocks[id].insts) {
      mentioned_ |= target_[inst].clobbers;
      for (const Operand& operand : inst.operands()) {
        if (operand.kind != Operand::Kind::Physical) continue;
        mentioned_ |= target_[operand.reg].units;
        if (!is_callee_saved(operand.reg)) continue;
        Renaming& renaming = renaming_of(operand.reg);
        if (!operand.is_def()) continue;
        ++renaming.defs;
        renaming.def = is_shared ? nullptr : &inst;
      }
    }
  }

  bool is_copy(const Inst& inst) const {
    return target_[inst].is(InstInfo::kMoves) && inst.count == 2 && inst[1].kind == Operand::Kind::Physical;
  }

  // Whether the source of `copy` holds the same as its destination wherever this block reads that.
  bool source_lasts(const Inst& copy, BlockId id) const {
    const Reg mirror = copy[0].reg;
    const Reg source = copy[1].reg;
    bool is_changed = false;
    for (const Inst& inst : function_.blocks[id].insts) {
      if (inst.opcode == kEntry) continue;
      bool reads = false;
      bool changes = (target_[inst].clobbers & target_[source].units) != 0;
      for (const Operand& operand : inst.operands()) {
        if (operand.kind != Operand::Kind::Physical) continue;
        reads |= operand.reg == mirror;
        changes |= operand.is_def() && (target_[operand.reg].units & target_[source].units) != 0;
      }
      if (reads && is_changed) return false;
      if (inst.opcode == copy.opcode && inst[0].reg == source && inst[1].reg == mirror) continue;
      if (reads && changes) return false;
      is_changed |= changes;
    }
    return !is_changed || leaves(id);
  }

  // Whether the register only ever holds a copy of another, which can then stand for it.
  bool is_mirror(const Renaming& renaming) const {
    if (renaming.defs != 1 || renaming.def == nullptr || !is_copy(*renaming.def)) return false;
    const Inst& copy = *renaming.def;
    const auto lasts = [&](BlockId id) { return source_lasts(copy, id); };
    return !is_callee_saved(copy[1].reg) && std::ranges::all_of(region_, lasts) && std::ranges::all_of(returns_, lasts);
  }

  bool choose_registers() {
    renamings_.clear();
    mentioned_ = 0;
    for (const BlockId id : region_) survey(id, false);
    for (const BlockId id : returns_) survey(id, true);
    UnitMask taken = mentioned_ | info_.registers().callee_saved | info_.registers().reserved;
    const std::span<const Reg> registers = target_[address_class()].registers;
    for (Renaming& renaming : renamings_) {
      if (is_mirror(renaming)) {
        renaming.to = (*renaming.def)[1].reg;
        continue;
      }
      const auto free = std::ranges::find_if(registers, [&](Reg reg) { return (target_[reg].units & taken) == 0; });
      if (free == registers.end()) return false;
      renaming.to = *free;
      renaming.def = nullptr;
      taken |= target_[*free].units;
    }
    return true;
  }

  BlockId add_stand_in(BlockId original) {
    const BlockId id = function_.blocks.add(MachineBlock(info_.arena));
    function_.blocks[id].starts_frameless = true;
    function_.order.push_back(id);
    return states_[original].stand_in = id;
  }

  void rename_in(u32& note) {
    if (note == 0) return;
    const std::span<Effect> effects = info_.arena.copy((*info_.debug)[note]);
    for (Effect& effect : effects)
      for (const Renaming& renaming : renamings_)
        for (Place* place : {&effect.to, &effect.from})
          if (*place == place_of(renaming.from)) *place = place_of(renaming.to);
    note = info_.debug->add(0, effects);
  }

  void rename(BlockId id) {
    rename_in(function_.blocks[id].note);
    for (Inst& inst : function_.blocks[id].insts) {
      rename_in(inst.note);
      for (Operand& operand : inst.operands()) {
        if (operand.kind != Operand::Kind::Physical || !is_callee_saved(operand.reg)) continue;
        const Renaming& renaming = renaming_of(operand.reg);
        operand.reg = renaming.to;
        if (renaming.def != nullptr && inst.opcode == renaming.restore.opcode && inst[0].reg == inst[1].reg)
          inst.opcode = kNop;
      }
    }
  }

  Inst copy_of(Inst inst) const {
    inst.data = info_.arena.copy<Operand>(inst.operands()).data();
    return inst;
  }

  BlockId add_prologue_block(BlockId before) {
    const BlockId id = add_stand_in(before);
    MachineBlock& block = function_.blocks[id];
    for (const Renaming& renaming : renamings_) block.insts.push_back(copy_of(renaming.restore));
    block.insts.push_back(function_.make(kJump, {Operand::edge(0)}));
    block.edges = info_.arena.array(1, MachineEdge{before});
    return id;
  }

  Vec<BlockId> apply() {
    const VRegInfo word{address_class(), static_cast<u8>(target_.pointer.store_bytes())};
    for (Renaming& renaming : renamings_) {
      renaming.restore = renaming.def != nullptr ? std::exchange(*renaming.def, Inst())
                                                 : target_.machine->copy(function_, word, renaming.from, renaming.to);
      if (info_.debug != nullptr)
        renaming.restore.note =
            info_.debug->add(0, {Effect::Kind::Copy, place_of(renaming.from), place_of(renaming.to)});
    }
    for (const BlockId original : returns_) {
      const BlockId id = add_stand_in(original);
      function_.blocks[id].note = function_.blocks[original].note;
      for (const Inst& inst : function_.blocks[original].insts) function_.blocks[id].insts.push_back(copy_of(inst));
      rename(id);
    }
    Vec<BlockId> prologues(info_.arena);
    for (const BlockId id : framed_) prologues.push_back(add_prologue_block(id));
    for (const BlockId id : region_) {
      function_.blocks[id].starts_frameless = true;
      rename(id);
      for (MachineEdge& edge : function_.blocks[id].edges) redirect(edge);
    }
    drop_unreachable_returns();
    return prologues;
  }

  void redirect(MachineEdge& edge) {
    State& state = states_[edge.to];
    if (!state.stand_in) return;
    if (state.is_short_return) --state.unseen_predecessors;
    edge.to = state.stand_in;
    MachineBlock& block = function_.blocks[edge.to];
    block.frequency += edge.frequency;
    for (MachineEdge& onward : block.edges) onward.frequency = block.frequency;
  }

  void drop_unreachable_returns() {
    Vec<BlockId>& order = function_.order;
    const auto is_unreachable = [&](BlockId id) {
      return id.index < states_.size() && states_[id].is_short_return && states_[id].unseen_predecessors == 0;
    };
    order.resize(std::remove_if(order.begin(), order.end(), is_unreachable) - order.begin());
  }

  MachineFunction& function_;
  const FunctionInfo& info_;
  const Target& target_;
  Table<BlockId, State> states_;
  Vec<BlockId> candidates_;
  Vec<BlockId> region_;
  Vec<BlockId> returns_;  // short returns that the region reaches, of which it gets copies
  Vec<BlockId> framed_;   // the other blocks that it reaches
  Vec<Renaming> renamings_;
  UnitMask mentioned_ = 0;
};

}  // namespace

Vec<BlockId> shrink_wrap(MachineFunction& function) { return ShrinkWrapper(function).run(); }

}  // namespace tessera
