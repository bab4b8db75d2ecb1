#include "debug/places.h"

namespace tessera::debug {

Places::Places(const MachineFunction& function)
    : function_(function),
      target_(function.info.target),
      trail_(*function.info.debug),
      names_(function.info.arena),
      starts_(function.info.arena),
      held_(function.info.arena),
      copied_(function.info.arena) {
  if (!trail_.follows_values) return;
  names_.append(trail_.renamed);
  for (VReg value(0); value.index < names_.size(); ++value.index) {
    VReg last = value;
    while (last.index < names_.size() && names_[last] && names_[last] != last) last = names_[last];
    for (VReg step = value; step != last;) step = std::exchange(names_[step], last);
  }
  const auto run_through = [this](BlockId block, Facts facts, Budget& budget) {
    start(block, facts);
    for (const Inst& inst : function_.blocks[block].insts) {
      if (!budget.spend(1 + held_.size())) break;
      destroy(inst);
      complete(inst);
    }
    return Facts(held_);
  };
  starts_ = find_available(function.blocks, function.order[0], at_entry(), Budget(trail_.lowered.nodes.size()),
                           function.info.arena, run_through);
}

VReg Places::canonical(VReg value) const {
  return value.index < names_.size() && names_[value] ? names_[value] : value;
}

VReg Places::value_of(NodeId node) const {
  if (node.index < trail_.values.size() && trail_.values[node]) return canonical(trail_.values[node]);
  // An argument is there even if the code has no use for it.
  const Node& made = trail_.lowered[node];
  return made.op == Op::Argument ? VReg(frame().index + 1 + made.imm) : VReg();
}

Facts Places::at_entry() {
  for (NodeId id(0); id.index < trail_.lowered.nodes.size(); ++id.index)
    if (trail_.lowered[id].op == Op::Argument) put(Place(trail_.lowered[id].imm), value_of(id));
  return function_.info.arena.copy<Fact>(held_);
}

Place Places::find(VReg value) const {
  for (const Fact each : std::views::reverse(held_))
    if (known_of(each) == value.index) return Place(subject_of(each));
  return {};
}

void Places::enter(BlockId block) {
  if (!std::ranges::equal(held_, starts_[block])) moved = ~ValueMask{0};
  start(block, starts_[block]);
}

void Places::start(BlockId block, Facts facts) {
  held_.clear();
  held_.append(facts);
  copied_.clear();
  apply(function_.blocks[block].note);
}

template <class Predicate>
void Places::forget(Predicate is_gone) {
  const auto goes = [&](Fact each) {
    if (!is_gone(Place(subject_of(each)), VReg(known_of(each)))) return false;
    moved |= mask_of(VReg(known_of(each)));
    return true;
  };
  held_.resize(std::remove_if(held_.begin(), held_.end(), goes) - held_.begin());
}

void Places::clobber(UnitMask units) {
  if (units == 0) return;
  forget([&](Place place, VReg) { return is_register(place) && (target_.registers[place.index].units & units) != 0; });
}

void Places::destroy(const Inst& inst) {
  copied_.clear();
  for (const Effect& effect : trail_[inst.note]) {
    const Fact* source = std::ranges::lower_bound(held_, fact(effect.from.index, 0));
    const bool is_known = source != held_.end() && subject_of(*source) == effect.from.index;
    copied_.push_back(is_known ? VReg(known_of(*source)) : VReg());
  }
  if (inst.opcode == kEntry) return;
  UnitMask written = target_[inst].clobbers | (inst.site != 0 ? function_.info.sites[inst.site - 1].clobbers : 0);
  for (const Operand& operand : inst.operands())
    if (operand.kind == Operand::Kind::Physical && operand.is_def() && operand.reg != Reg::None)
      written |= target_[operand.reg].units;
  clobber(written);
}

void Places::put(Place place, VReg value) {
  if (is_register(place)) {
    clobber(target_.registers[place.index].units);
  } else {
    forget([place](Place other, VReg) { return other == place; });
  }
  if (!value) return;
  held_.push_back(fact(place.index, value.index));
  std::rotate(std::upper_bound(held_.begin(), held_.end() - 1, held_.back()), held_.end() - 1, held_.end());
}

void Places::apply(u32 note) {
  for (u32 index = 0; const Effect& effect : trail_[note]) {
    const VReg value = effect.kind == Effect::Kind::Define ? canonical(effect.value) : frame();
    switch (effect.kind) {
      case Effect::Kind::Define:
      case Effect::Kind::EnterFrame:
        forget([value](Place, VReg other) { return other == value; });
        put(effect.to ? effect.to : kFramePlace, value);
        moved |= mask_of(value);
        break;
      case Effect::Kind::Copy: put(effect.to, index < copied_.size() ? copied_[index] : VReg()); break;
      case Effect::Kind::LeaveFrame:
        forget([](Place place, VReg) { return !is_register(place); });
        clobber(function_.info.registers().callee_saved & function_.written);
        break;
    }
    ++index;
  }
}

}  // namespace tessera::debug
