// Gives ranges their registers. Long ranges choose first, and short ones fill the holes. A range that finds no
// register free evicts lighter ones; if it cannot, it waits until all others have had their turn, and is then split
// to fit what is left.
//
// The occupancy always agrees with the ranges that have a register, so no two of those overlap in a unit. The work
// ends: a range evicts others only until it has been evicted kMostEvictions times, each split gives ranges of a greater
// depth, and the deepest is `minimal`, covering one operand. Only such a range may force others out, and if the
// operands of one instruction keep displacing each other, it is refused for needing more registers than there are.
#include <algorithm>
#include <array>

#include "regalloc/allocation.h"
#include "regalloc/split.h"
#include "support/error.h"

namespace tessera::regalloc {
namespace {

constexpr float kMinimalWeight = 1e30F;
constexpr unsigned kMostEvictions = 6;   // after these, a range evicts no other
constexpr unsigned kMostShuffles = 200;  // of the operands of one instruction, before they count as impossible

// The registers that would save a range some moves, the best first.
class Hints {
 public:
  struct Hint {
    Reg reg;
    float saving;
  };

  void add(Reg reg, float saving) {
    size_t i = 0;
    while (i < count_ && hints_[i].reg != reg) ++i;
    if (i == hints_.size()) return;
    if (i == count_) hints_[count_++] = {reg, 0};
    hints_[i].saving += saving;
    for (; i != 0 && hints_[i].saving > hints_[i - 1].saving; --i) std::swap(hints_[i], hints_[i - 1]);
  }
  float saving(Reg reg) const {
    const Hint* found = std::find_if(begin(), end(), [reg](const Hint& hint) { return hint.reg == reg; });
    return found != end() ? found->saving : 0;
  }
  const Hint* begin() const { return hints_.data(); }
  const Hint* end() const { return hints_.data() + count_; }

 private:
  std::array<Hint, 6> hints_;
  size_t count_ = 0;
};

class Assigner {
 public:
  explicit Assigner(Allocation& state)
      : state_(state),
        pending_(state.arena),
        waiting_(state.arena),
        victims_(state.arena),
        splitter_(state, pending_) {}

  void run() {
    leave_out_lightest();
    Vec<u64> global(state_.arena);
    Vec<RangeId> local(state_.arena);
    local.reserve(state_.ranges.size());
    const bool by_uses = state_.info.opt_size;  // the busiest then get the registers with the shortest encodings
    for (u32 i = 0, count = state_.ranges.size(); i < count; ++i) {
      const RangeId id(i);
      Range& range = state_.ranges[id];
      const bool is_pinned = range.hinted && range.uses.front().is(Use::kPinned);
      if (is_pinned && keep_pinned(range)) continue;
      if (is_pinned || state_.webs[range.web].stays_in_memory)
        splitter_.spill(id);
      else if (!state_.is_local(range))
        global.push_back(u64{~(by_uses ? static_cast<u32>(range.uses.size()) : range.size)} << 32 | i);
      else if (!take_fixed_hint(id))
        local.push_back(id);
    }
    std::sort(global.begin(), global.end());
    for (const u64 key : global) take_fixed_hint(RangeId(static_cast<u32>(key)));
    // For size, a range that is seldom named leaves the short encodings to the others.
    constexpr u64 kSparse = 30;  // positions for each use
    const bool has_sparse = by_uses && state_.info.policy.cpu.long_registers != 0;
    for (const u64 key : global) {
      const RangeId id(static_cast<u32>(key));
      const Range& range = state_.ranges[id];
      if (range.reg != Reg::None || is_waiting(id)) continue;
      has_sparse&& range.size > kSparse* range.uses.size() ? local.push_back(id) : settle(id);
    }
    for (const RangeId id : local) settle(id);
    drain();
    while (!waiting_.empty()) split_next();
    if (state_.info.optimise) mend_hints();
  }

 private:
  // To find a range a register costs in proportion to its size. Where all together are too large, far more are live at
  // once than there are registers, and the lightest have no hope of one.
  void leave_out_lightest() {
    constexpr i64 kPositionsAtOnce = 8;
    i64 excess = -kPositionsAtOnce * state_.allowed_work();
    if (excess + i64{state_.ranges.size()} * state_.blocks.back().end <= 0) return;
    const auto competes = [&](const Range& range) { return !state_.webs[range.web].stays_in_memory; };
    for (const Range& range : state_.ranges) excess += competes(range) ? range.size : 0;
    if (excess <= 0) return;
    Vec<u64> by_weight(state_.arena);
    for (u32 i = 0; const Range& range : state_.ranges) {
      if (competes(range)) by_weight.push_back(u64{std::bit_cast<u32>(range.weight)} << 32 | i);
      ++i;
    }
    std::sort(by_weight.begin(), by_weight.end());
    for (const u64* key = by_weight.begin(); excess > 0; ++key) {
      const Range& range = state_.ranges[RangeId(static_cast<u32>(*key))];
      state_.webs[range.web].stays_in_memory = true;
      excess -= range.size;
    }
  }

  // A short range keeps the register that its terminator leaves it in. That is reserved, so nothing can evict it.
  bool keep_pinned(Range& range) {
    constexpr u32 kLongest = 32;
    const Reg reg = range.uses.front().hint;
    const UnitMask units = state_.target[reg].units;
    if (range.size > kLongest || !state_.target[class_of(range)].contains(reg)) return false;
    for (const Segment& segment : range.segments) {
      const Position from = std::max(segment.from, range.from() + 1);
      if (from < segment.to && state_.occupancy.is_busy(units, from, segment.to)) return false;
    }
    for (const Segment& segment : range.segments)
      for (Position at = segment.from; at < segment.to; ++at) state_.occupancy.reserve(units, at);
    range.reg = state_.webs[range.web].reg = reg;
    return true;
  }

  bool is_waiting(RangeId id) const { return state_.ranges[id].evictions != 0; }
  RegClassId class_of(const Range& range) const { return state_.webs[range.web].info.reg_class; }

  void settle(RangeId id) {
    place(id);
    drain();
  }

  void drain() {
    while (!pending_.empty()) place(pending_.pop_back());
  }

  void place(RangeId id) {
    if (take_free(id) || take_by_eviction(id)) return;
    if (state_.ranges[id].minimal) return force(id);
    waiting_.push_back(u64{std::bit_cast<u32>(state_.ranges[id].benefit)} << 32 | id.index);
    std::push_heap(waiting_.begin(), waiting_.end());
  }

  void split_next() {
    std::pop_heap(waiting_.begin(), waiting_.end());
    const RangeId id(static_cast<u32>(waiting_.pop_back()));
    if (take_free(id)) return;
    if (state_.info.optimise)
      splitter_.split(id);
    else
      splitter_.spill(id);
    drain();
  }

  Hints hints_for(const Range& range) const {
    // A fixed register wins a draw, since a partner may still move, or be the operand of an untied form.
    constexpr float kPartnerShare = 0.99F;
    Hints hints;
    const RegClass& members = state_.target[class_of(range)];
    const auto add = [&](Reg reg, float saving) {
      if (reg != Reg::None && members.contains(reg) &&
          (state_.target[reg].units & state_.info.registers().reserved) == 0)
        hints.add(reg, saving);
    };
    for (const Use& use : range.uses) {
      add(use.hint, use.cost);
      if (!use.partner) continue;
      const Web& partner = state_.webs[use.partner];
      if (partner.reg != Reg::None)
        add(partner.reg, use.cost * kPartnerShare);
      else
        add(partner.wanted, use.cost / 4);
    }
    return hints;
  }

  // As Allocation::is_free, but a value may stay in the register that is reserved for an instruction to read it from.
  bool suits(const Range& range, Reg reg) const {
    const UnitMask units = state_.target[reg].units;
    const Use* use = range.uses.data();
    const Use* const end = use + range.uses.size();
    for (const Segment& segment : range.segments) {
      Position from = segment.from;
      for (; use != end && use->at + 1 < segment.to; ++use) {
        if (use->hint != reg || use->flags != Use::kReads || use->at < from) continue;
        if (state_.occupancy.is_busy(units, from, use->at + 1) ||
            state_.occupancy.is_busy(units, use->at + 2, use->at + 3))
          return false;
        from = use->at + 2;
      }
      if (from < segment.to && state_.occupancy.is_busy(units, from, segment.to)) return false;
    }
    return true;
  }

  bool take_hint(RangeId id) {
    const Range& range = state_.ranges[id];
    for (const Hints::Hint& hint : hints_for(range)) {
      if (!suits(range, hint.reg)) continue;
      state_.assign(id, hint.reg);
      return true;
    }
    return false;
  }

  bool take_fixed_hint(RangeId id) { return state_.webs[state_.ranges[id].web].wanted != Reg::None && take_hint(id); }

  bool take_free(RangeId id) {
    const Range& range = state_.ranges[id];
    if (range.hinted && take_hint(id)) return true;
    const Probe start(range.segments.front().from, range.segments.front().to);
    const bool is_whole = range.segments.size() == 1 && start.is_whole;
    for (const Choice& choice : state_.choices(class_of(range))) {
      if (start.meets(state_.occupancy.busy_row(choice.first_unit))) continue;
      if (!(is_whole && choice.has_one_unit) && !state_.is_free(range, choice.units)) continue;
      state_.assign(id, choice.reg);
      return true;
    }
    return false;
  }

  // Among the operands of one instruction, those with the least choice come first.
  float weight_of(const Range& range) {
    if (!range.minimal) return range.weight;
    return kMinimalWeight * static_cast<float>(256 + range.size) /
           static_cast<float>(state_.choices(class_of(range)).size());
  }

  // Calls `visit` with the ranges that are in the way, while it returns true. False if a reservation is in the way.
  template <class Visit>
  bool each_rival(const Range& range, UnitMask units, Visit visit) const {
    for (const unsigned unit : Units(units)) {
      for (const Segment& segment : range.segments) {
        if (state_.occupancy.is_reserved(unit, segment.from, segment.to) ||
            !state_.occupancy.each_owner(unit, segment.from, segment.to, visit))
          return false;
      }
    }
    return true;
  }

  bool take_by_eviction(RangeId id) {
    const Range& range = state_.ranges[id];
    if (range.evictions >= kMostEvictions && !range.minimal) return false;
    float lightest = weight_of(range);
    const Choice* best = nullptr;
    for (const Choice& choice : state_.choices(class_of(range))) {
      float heaviest = 0;
      const bool lighter = each_rival(range, choice.units, [&](RangeId rival) {
        heaviest = std::max(heaviest, weight_of(state_.ranges[rival]));
        return heaviest < lightest;
      });
      if (!lighter) continue;
      lightest = heaviest;
      best = &choice;
    }
    if (best != nullptr) evict_for(id, *best);
    return best != nullptr;
  }

  void evict_for(RangeId id, const Choice& choice) {
    victims_.clear();
    each_rival(state_.ranges[id], choice.units, [&](RangeId rival) {
      victims_.push_back(rival);
      return true;
    });
    for (const RangeId victim : victims_) {
      Range& range = state_.ranges[victim];
      if (range.reg == Reg::None) continue;
      state_.unassign(victim);
      range.evictions += range.evictions < kMostShuffles ? 1 : 0;
      pending_.push_back(victim);
    }
    state_.assign(id, choice.reg);
  }

  // Other operands of the same instruction hold every register that this one could have. They may have other choices.
  void force(RangeId id) {
    const Range& range = state_.ranges[id];
    const std::span<const Choice> choices = state_.choices(class_of(range));
    ++shuffles_;
    for (size_t i = 0; i < choices.size() && range.evictions < kMostShuffles; ++i) {
      const Choice& choice = choices[(shuffles_ + i) % choices.size()];
      if (each_rival(range, choice.units, [](RangeId) { return true; })) return evict_for(id, choice);
    }
    const Inst& inst = *state_.steps[step_of(range.from())].first;
    if (inst.opcode == kInlineAsm) unsupported("inline assembly needs more registers than there are");
    unsupported("{} needs more registers than there are", state_.target.inst_name(inst.opcode));
  }

  // A hint may have become known, or its register free, since the range was placed.
  void mend_hints() {
    for (u32 i = 0; i < state_.ranges.size(); ++i) {
      const Range& range = state_.ranges[RangeId(i)];
      if (!range.hinted || range.reg == Reg::None || range.uses.front().is(Use::kPinned)) continue;
      const Hints hints = hints_for(range);
      const float current = hints.saving(range.reg);
      for (const Hints::Hint& hint : hints) {
        if (hint.saving <= current) break;
        if (!suits(range, hint.reg)) continue;
        state_.unassign(RangeId(i));
        state_.assign(RangeId(i), hint.reg);
        break;
      }
    }
  }

  Allocation& state_;
  Vec<RangeId> pending_;  // to be placed at once
  Vec<u64> waiting_;      // to be split: a heap of each one's benefit, over its number
  Vec<RangeId> victims_;
  Splitter splitter_;
  u32 shuffles_ = 0;
};

}  // namespace

void assign_registers(Allocation& state) { Assigner(state).run(); }

}  // namespace tessera::regalloc
