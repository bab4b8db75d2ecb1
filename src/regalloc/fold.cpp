#include "regalloc/fold.h"

#include <utility>

namespace tessera::regalloc {
namespace {

struct Fold {
  bool possible = false;
  bool commuted = false;
  u8 form = 0;  // as Step::fold
};

// The only operand that `use` stands for, or kNone. For a tied pair, that is the def.
u32 sole_operand(const Allocation& state, const Inst& inst, WebId web, const Use& use) {
  u32 found = kNone;
  for (u32 i = 0; i < inst.count; ++i) {
    const Operand& operand = inst[i];
    if (!operand.is_virtual() || operand.reg != Reg::None) continue;
    if (operand.is_tied()) {
      if (state.values[inst[operand.variant].vreg()].origin == Value::Origin::Tied) continue;
      // An instruction that `rewrite` has to untie has no memory form.
      if (!state.target.is_three_address(inst.opcode, state.info.features) || state.values[operand.vreg()].web == web)
        return kNone;
      continue;
    }
    const Value& value = state.values[operand.vreg()];
    if (value.web != web || is_gap(use.at) != (!operand.is_def() || is_gap(value.def))) continue;
    if (found != kNone || operand.part() != 0) return kNone;
    // A slot is written no earlier than a register would be, but it may be shared with an operand's own.
    if (operand.is_def() && is_gap(value.def) && (value.origin != Value::Origin::Tied || !use.is(Use::kReads)))
      return kNone;
    found = i;
  }
  return found;
}

// On a big-endian target a narrower access would need an offset that depends on the register's class.
bool fits(const Allocation& state, const MemoryForm& form, u32 bytes, bool writes) {
  if (state.target.needed_align(form, state.info.features) > state.target.spill_align(bytes)) return false;
  return writes || state.target.big_endian ? form.bytes == bytes : form.bytes <= bytes;
}

// The operand that can change places with number `index`, or kNone.
u32 commuting_partner(const Allocation& state, const Inst& inst, u32 index) {
  const u8* pair = state.target[inst].commutes;
  if (pair[0] == pair[1] || (pair[0] != index && pair[1] != index)) return kNone;
  const u32 other = pair[0] + pair[1] - index;
  return inst[other].is_virtual() && inst[other].reg == Reg::None && !inst[other].is_tied() ? other : kNone;
}

Fold find_fold(const Allocation& state, WebId id, const Use& use, u32& index) {
  const Step& step = state.steps[step_of(use.at)];
  const Web& web = state.webs[id];
  if (step.count != 1 || step.fold != 0 || use.is(Use::kPinned)) return {};
  const Inst& inst = *step.first;
  if (inst.opcode == kCopy) {
    const auto whole = [](const Operand& each) { return each.is_virtual() && each.part() == 0; };
    return {.possible = whole(inst[0]) && whole(inst[1])};
  }
  if (web.remat != nullptr) return {.possible = use.is(Use::kWrites)};
  const std::span<const MemoryForm> forms = state.target[inst].memory_forms;
  if (forms.empty() || (index = sole_operand(state, inst, id, use)) == kNone) return {};
  const u32 partner = commuting_partner(state, inst, index);
  for (const u32 operand : {index, partner}) {
    for (size_t i = 0; i < forms.size(); ++i) {
      if (forms[i].operand == operand && fits(state, forms[i], web.info.bytes, use.is(Use::kWrites)) &&
          (state.target.insts[forms[i].opcode].features & ~state.info.features) == 0)
        return {true, operand != index, static_cast<u8>(i + 1)};
    }
  }
  return {};
}

}  // namespace

bool can_fold(const Allocation& state, WebId web, const Use& use) {
  u32 index = kNone;
  return find_fold(state, web, use, index).possible;
}

bool try_fold(Allocation& state, WebId web, const Use& use) {
  u32 index = kNone;
  const Fold fold = find_fold(state, web, use, index);
  if (!fold.possible) return false;
  Step& step = state.steps[step_of(use.at)];
  step.fold = fold.form;
  if (fold.commuted) std::swap((*step.first)[index], (*step.first)[commuting_partner(state, *step.first, index)]);
  return true;
}

}  // namespace tessera::regalloc
