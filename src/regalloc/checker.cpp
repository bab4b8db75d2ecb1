// An abstract run of the allocated code, in which registers and slots hold the names of values.
//
// The state at a point is a set of facts, each saying that a place holds the low bytes of a value. A definition ends
// the facts about its place and those that overlap it, and adds its own. A move copies the facts of its source, cut to
// its width. An edge gives each parameter the facts of its argument, and ends those that it had from an earlier turn.
// An undefined value is anywhere, and a whole copy is only another name for its source.
//
// States are ordered by what they promise. A block that is not yet reached promises everything, and a join keeps the
// facts that hold on every edge, with the fewer bytes. So a block's state only shrinks, and the rounds end. What is
// left holds on every path, and only then is each use checked: its place must hold all the bytes of its value.
#include "regalloc/checker.h"

#include <algorithm>
#include <optional>

#include "support/error.h"

namespace tessera::regalloc {

Trace::Trace(const MachineFunction& function) : original_(function.info.arena) {
  Arena& arena = function.info.arena;
  for (const MachineBlock& block : function.blocks) {
    MachineBlock copy(arena);
    copy.params = block.params;
    copy.edges = arena.copy<MachineEdge>(block.edges);
    for (MachineEdge& edge : copy.edges) edge.args = arena.copy<VReg>(edge.args);
    copy.insts.append(block.insts);
    for (Inst& inst : copy.insts) inst.data = arena.copy<Operand>(inst.operands()).data();
    original_.add(copy);
  }
}

void Trace::add(BlockId block, const Event& event) {
  if (block.index >= events_.size()) events_.resize(block.index + 1);
  events_[block.index].push_back(event);
}

namespace {

using Holder = u32;  // a register's number, or a slot's after those
constexpr Holder kFirstSlot = 256;
constexpr Holder kAnywhere = ~Holder{0};  // where an undefined value is
constexpr u32 kAllBytes = 255;

struct Fact {
  VReg value;
  Holder place;
  u32 bytes;
  friend auto operator<=>(const Fact&, const Fact&) = default;
};
using Facts = std::vector<Fact>;

Holder place_of(const Location& location) {
  return location.is_register() ? index_of(location.reg) : kFirstSlot + location.index;
}

bool is_whole_copy(const Inst& inst) {
  return inst.opcode == kCopy && std::ranges::all_of(inst.operands(), [](const Operand& each) {
           return each.is_virtual() && each.part() == 0;
         });
}

// Both are sorted, and so is the result.
Facts meet(const Facts& left, const Facts& right) {
  Facts result;
  const auto keep = [&](const Facts& facts, const Facts& other, bool shared_too) {
    for (const Fact& fact : facts) {
      const auto same = std::ranges::lower_bound(other, Fact{fact.value, fact.place, 0});
      if (same != other.end() && same->value == fact.value && same->place == fact.place) {
        if (shared_too) result.push_back({fact.value, fact.place, std::min(fact.bytes, same->bytes)});
      } else if (std::ranges::binary_search(other, Fact{fact.value, kAnywhere, kAllBytes})) {
        result.push_back(fact);
      }
    }
  };
  keep(left, right, true);
  keep(right, left, false);
  std::ranges::sort(result);
  return result;
}

class Checker {
 public:
  Checker(const MachineFunction& function, const Trace& trace)
      : function_(function),
        target_(function.info.target),
        trace_(trace),
        meanings_(function.vregs.size()),
        entries_(function.blocks.size()),
        arrivals_(function.blocks.size()),
        changed_(function.blocks.size()) {}

  void run() {
    read_original();
    entries_[function_.order[0].index].emplace();
    changed_[function_.order[0].index] = true;
    while (std::ranges::find(changed_, true) != changed_.end()) {
      for (const BlockId id : function_.order) {
        if (is_original(id) && changed_[id.index]) walk(id);
      }
    }
    checking_ = true;
    for (const BlockId id : function_.order) {
      if (is_original(id) && entries_[id.index]) walk(id);
    }
  }

 private:
  // A copy is another name for its source.
  struct Meaning {
    VReg value;
    u32 bytes = 0;
    bool undefined = false;
  };

  bool is_original(BlockId id) const { return id.index < trace_.original().size(); }

  void read_original() {
    for (u32 i = 0; i < meanings_.size(); ++i) meanings_[i] = {VReg(i), function_.vregs[VReg(i)].bytes};
    for (const BlockId id : function_.order) {
      if (!is_original(id)) continue;
      for (const Inst& inst : trace_.original()[id].insts) {
        if (inst.opcode == kUndefined) meanings_[inst[0].index].undefined = true;
        if (!is_whole_copy(inst)) continue;
        Meaning& copy = meanings_[inst[0].index];
        const Meaning& source = meanings_[inst[1].index];
        copy = {source.value, std::min(copy.bytes, source.bytes), source.undefined};
      }
      for (const MachineEdge& edge : trace_.original()[id].edges) arrivals_[edge.to.index].push_back(&edge);
    }
  }

  void require(bool condition, std::string_view what) const {
    if (condition || !checking_) return;
    fail("register allocation is wrong at instruction {} of block {}: {}", index_, block_.index, what);
  }

  void walk(BlockId id) {
    changed_[id.index] = false;
    block_ = id;
    facts_ = *entries_[id.index];
    const MachineBlock& block = trace_.original()[id];
    index_ = 0;
    for (const Trace::Event& event : trace_.events(id)) {
      if (event.kind == Trace::Event::Kind::Move) {
        move(event);
      } else if (event.kind == Trace::Event::Kind::Arrival) {
        require(arrivals_[id.index].size() == 1, "an edge's moves are in a block that other edges reach");
        bind(*arrivals_[id.index][0]);
      } else {
        skip_to(block, event.index);
        execute(block.insts[index_], event);
        ++index_;
      }
    }
    skip_to(block, block.insts.size());
    const Facts at_end = facts_;
    for (size_t i = 0; i < block.edges.size(); ++i) {
      facts_ = at_end;
      follow(block.edges[i], function_.blocks[id].edges[i].to);
    }
  }

  void skip_to(const MachineBlock& block, u32 index) {
    require(index >= index_, "instructions are out of order");
    for (; index_ < index; ++index_) {
      const Inst& inst = block.insts[index_];
      require(inst.opcode == kNop || inst.opcode == kUndefined || is_whole_copy(inst) ||
                  is_rematerialisable(function_, inst),
              "it is missing");
    }
  }

  void follow(const MachineEdge& edge, BlockId next) {
    if (next != edge.to) {
      require(!is_original(next) && function_.blocks[next].edges[0].to == edge.to, "an edge leads elsewhere");
      require(!function_.blocks[edge.to].address_taken, "the edge to a label is split");
      for (const Trace::Event& event : trace_.events(next)) move(event);
    }
    const auto is_arrival = [](const Trace::Event& event) { return event.kind == Trace::Event::Kind::Arrival; };
    if (arrivals_[edge.to.index].size() != 1 || std::ranges::none_of(trace_.events(edge.to), is_arrival)) bind(edge);
    if (checking_) return;
    std::ranges::sort(facts_);
    std::optional<Facts>& entry = entries_[edge.to.index];
    if (entry) facts_ = meet(*entry, facts_);
    if (entry == facts_) return;
    entry = facts_;
    changed_[edge.to.index] = true;
  }

  void bind(const MachineEdge& edge) {
    const std::span<const VReg> params = trace_.original()[edge.to].params;
    Facts bound;
    for (size_t i = 0; i < params.size(); ++i) {
      const VReg arg = edge.args[i];
      if (!arg || meanings_[arg.index].undefined) {
        bound.push_back({params[i], kAnywhere, kAllBytes});
        continue;
      }
      const Meaning& meaning = meanings_[arg.index];
      for (const Fact& fact : facts_) {
        if (fact.value == meaning.value)
          bound.push_back({params[i], fact.place, fact.bytes >= meaning.bytes ? kAllBytes : fact.bytes});
      }
    }
    std::erase_if(facts_, [&](const Fact& fact) { return std::ranges::find(params, fact.value) != params.end(); });
    facts_.insert(facts_.end(), bound.begin(), bound.end());
  }

  void clobber(UnitMask units) {
    std::erase_if(facts_, [&](const Fact& fact) {
      return fact.place < kFirstSlot && (target_.registers[fact.place].units & units) != 0;
    });
  }

  void overwrite(Holder place) {
    if (place < kFirstSlot)
      clobber(target_.registers[place].units);
    else
      std::erase_if(facts_, [place](const Fact& fact) { return fact.place == place; });
  }

  void require_written(UnitMask units) const { require((units & ~function_.written) == 0, "a write is not recorded"); }

  void move(const Trace::Event& event) {
    const auto& [to, from] = event.move;
    Facts moved;
    if (from.remat != nullptr) moved.push_back({VReg(from.index), place_of(to), kAllBytes});
    for (const Fact& fact : facts_) {
      if (from.remat == nullptr && fact.place == place_of(from))
        moved.push_back({fact.value, place_of(to), std::min(fact.bytes, event.index)});
    }
    if (to.is_slot())
      require(event.index <= function_.info.slots[to.slot()].size, "a store overruns its slot");
    else
      require_written(target_[to.reg].units);
    overwrite(place_of(to));
    facts_.insert(facts_.end(), moved.begin(), moved.end());
  }

  // The register that `actual` is, or is a part of.
  Reg whole_register(const Operand& wanted, Reg actual) const {
    if (wanted.part() == 0 || actual == Reg::None) return actual;
    const auto has_part = [&](Reg reg) { return target_[reg].parts[wanted.part() - 1] == actual; };
    if (wanted.reg != Reg::None && has_part(wanted.reg)) return wanted.reg;
    const std::span<const Reg> members = target_[function_.vregs[wanted.vreg()].reg_class].registers;
    const auto found = std::ranges::find_if(members, has_part);
    require(found != members.end(), "a register is no such part");
    return found != members.end() ? *found : actual;
  }

  Holder place_for(const Operand& wanted, const Operand& actual, const Trace::Event& event) const {
    return actual.reg == Reg::None ? kFirstSlot + event.slot.index : index_of(whole_register(wanted, actual.reg));
  }

  // Of a tied use, no more counts than its def has.
  bool holds(const Inst& original, const Operand& wanted, u32 index, const Trace::Event& event) const {
    const Operand& actual = event.inst[index];
    Meaning meaning = meanings_[wanted.index];
    if (original[index].is_tied())
      meaning.bytes = std::min<u32>(meaning.bytes, function_.vregs[original[original[index].variant].vreg()].bytes);
    const Holder place = place_for(wanted, actual, event);
    return meaning.undefined || std::ranges::any_of(facts_, [&](const Fact& fact) {
             return fact.value == meaning.value && (fact.place == place || fact.place == kAnywhere) &&
                    fact.bytes >= meaning.bytes;
           });
  }

  void execute(const Inst& original, const Trace::Event& event) {
    const Inst& inst = event.inst;
    const UnitMask clobbers =
        target_[original].clobbers | (original.site != 0 ? function_.info.sites[original.site - 1].clobbers : 0);
    if (checking_) {
      require(inst.opcode == original.opcode && inst.count == original.count, "it has become another instruction");
      require_written(clobbers & ~function_.info.half_kept(original.site));
      check_uses(original, event);
      for (u32 i = 0; i < inst.count; ++i) {
        if (original[i].is_virtual()) check_constraints(original, event, i, clobbers);
      }
    }
    clobber(clobbers);
    for (u32 i = 0; i < inst.count; ++i) {
      if (!original[i].is_virtual() || !original[i].is_def()) continue;
      const VReg value = original[i].vreg();
      const Holder place = place_for(original[i], inst[i], event);
      overwrite(place);
      facts_.push_back({value, place, place >= kFirstSlot ? event.form->bytes : kAllBytes});
    }
  }

  void check_uses(const Inst& original, const Trace::Event& event) const {
    const u8* pair = target_[original].commutes;
    const auto all_hold = [&](bool commuted) {
      for (u32 i = 0; i < original.count; ++i) {
        const u32 other = commuted && (i == pair[0] || i == pair[1]) ? pair[0] + pair[1] - i : i;
        if (original[i].is_virtual() && !original[i].is_def() && !holds(original, original[i], other, event))
          return false;
      }
      return true;
    };
    require(all_hold(false) || (pair[0] != pair[1] && all_hold(true)), "an operand does not hold its value");
  }

  void check_constraints(const Inst& original, const Trace::Event& event, u32 index, UnitMask clobbers) const {
    const Inst& inst = event.inst;
    const Operand& wanted = original[index];
    require(inst[index].kind == Operand::Kind::Physical, "an operand has no register");
    if (inst[index].reg == Reg::None) {
      require(event.form != nullptr && event.form->operand == (wanted.is_tied() ? wanted.variant : index),
              "an operand cannot be in memory");
      const FrameSlot& slot = function_.info.slots[event.slot];
      return require(
          event.form->bytes <= slot.size && target_.needed_align(*event.form, function_.info.features) <= slot.align,
          "a slot does not fit its use");
    }
    const Reg reg = whole_register(wanted, inst[index].reg);
    const UnitMask units = target_[reg].units;
    if (wanted.is_def() && inst.opcode != kEntry) require_written(target_[inst[index].reg].units);
    if (wanted.reg != Reg::None) require(reg == wanted.reg, "an operand is not in its fixed register");
    if (wanted.is_tied() && !target_.is_three_address(inst.opcode, function_.info.features) &&
        (!target_[inst].is(InstInfo::kMayUntie) || (inst.flags & Inst::kFlagsUsed) != 0 || event.form))
      require(reg == whole_register(original[wanted.variant], inst[wanted.variant].reg), "tied operands differ");
    bool is_fixed = wanted.reg != Reg::None;
    for (u32 i = 0; i < inst.count; ++i) {
      const Operand& other = original[i];
      if (i == index || !other.is_virtual() || inst[i].reg == Reg::None) continue;
      const bool tied_here = other.is_tied() && other.variant == index;
      is_fixed |= tied_here && other.reg != Reg::None;
      if (wanted.is_def() && (other.is_def() || ((wanted.role & Operand::kEarly) != 0 && !tied_here)))
        require((units & target_[inst[i].reg].units) == 0, "a result overwrites another operand");
    }
    if (is_fixed || (wanted.is_tied() && original[wanted.variant].reg != Reg::None)) return;
    require((units & function_.info.registers().reserved) == 0, "an operand is in a reserved register");
    require(inst.opcode != kInlineAsm || (units & clobbers) == 0, "an operand is in a clobbered register");
    // A tied use takes the class of its def, and two that commute may have changed places.
    const u8* pair = target_[inst].commutes;
    if (wanted.is_tied() || (pair[0] != pair[1] && (index == pair[0] || index == pair[1]))) return;
    require(target_[function_.vregs[wanted.vreg()].reg_class].contains(reg), "a register is outside its class");
  }

  const MachineFunction& function_;
  const Target& target_;
  const Trace& trace_;
  std::vector<Meaning> meanings_;
  std::vector<std::optional<Facts>> entries_;
  std::vector<std::vector<const MachineEdge*>> arrivals_;
  std::vector<bool> changed_;
  Facts facts_;
  bool checking_ = false;
  BlockId block_;
  u32 index_ = 0;
};

}  // namespace

void check_allocation(const MachineFunction& function, const Trace& trace) { Checker(function, trace).run(); }

}  // namespace tessera::regalloc
