#include "finish/late/transfers.h"

#include <cstdlib>

namespace tessera {
namespace {

// How many instructions apart two accesses may be, and an access and a step.
constexpr size_t kWindow = 12, kStepWindow = 48;

class Merger {
 public:
  Merger(const MachineFunction& function, const TransferForms& forms, std::span<Inst> insts)
      : function_(function), forms_(forms), target_(function.info.target), insts_(insts) {}

  void run() {
    for (size_t i = 0; i < insts_.size(); ++i)
      if (const Transfer first = transfer_at(i); first.pair != kNop) find_partner(i, first);
    for (size_t i = 0; i < insts_.size(); ++i)
      if (const i64 by = forms_.step(insts_[i]); by != 0 && !fold_step(i, by, false)) fold_step(i, by, true);
  }

 private:
  Transfer transfer_at(size_t at) const {
    return (insts_[at].flags & Inst::kOrdered) != 0 ? Transfer() : forms_.as_transfer(insts_[at]);
  }

  bool is_barrier(const Inst& inst) const {
    return target_[inst].is(InstInfo::kSideEffect | InstInfo::kTerminator) || (inst.flags & Inst::kOrdered) != 0;
  }

  // Whether the instruction writes the register or, unless `only_writes`, reads it.
  bool touches(const Inst& inst, Reg reg, bool only_writes) const {
    for (const Operand& operand : inst.operands())
      if (operand.kind == Operand::Kind::Physical && (!only_writes || operand.is_def()) &&
          (target_[operand.reg].units & target_[reg].units) != 0)
        return true;
    return false;
  }

  // Whether the access may cross the instructions between these two, none of which changes its base.
  bool may_cross(const Transfer& moved, size_t from, size_t to) const {
    for (size_t i = from + 1; i < to; ++i) {
      const Inst& inst = insts_[i];
      if (!moved.is_zero() && touches(inst, moved.value->reg, !moved.is_load)) return false;
      if (!target_[inst].is(moved.is_load ? InstInfo::kStores : InstInfo::kLoads | InstInfo::kStores)) continue;
      const Transfer other = transfer_at(i);
      if (!other || other.base != moved.base ||
          (other.offset < moved.offset + moved.bytes && moved.offset < other.offset + other.bytes))
        return false;
    }
    return true;
  }

  void find_partner(size_t at, const Transfer& first) {
    if (first.offset % first.bytes != 0) return;
    for (size_t i = at + 1; i < insts_.size() && i <= at + kWindow; ++i) {
      if (is_barrier(insts_[i]) || touches(insts_[i - 1], first.base, true)) return;
      const Transfer second = transfer_at(i);
      if (second.pair != first.pair || second.base != first.base ||
          std::abs(second.offset - first.offset) != first.bytes)
        continue;
      const bool rises = first.offset < second.offset;
      if (first.is_load && first.value->reg == second.value->reg) continue;
      const bool rises_to_first = may_cross(second, at, i);
      if (!rises_to_first && !may_cross(first, at, i)) continue;
      std::optional<Inst> both = rises ? forms_.pair(function_, first, second) : forms_.pair(function_, second, first);
      if (!both) continue;
      for (const size_t gone : {rises_to_first ? at : i, rises_to_first ? i : at})
        function_.inherit(*both, insts_[gone]);
      insts_[rises_to_first ? at : i] = *both;
      insts_[rises_to_first ? i : at] = {};
      return;
    }
  }

  // Gives the addition at `at` to the nearest instruction that has to do with its register, if that can take it.
  bool fold_step(size_t at, i64 by, bool forwards) {
    const Reg base = insts_[at][0].reg;
    for (size_t distance = 1; distance <= kStepWindow; ++distance) {
      const size_t i = forwards ? at + distance : at - distance;
      if (i >= insts_.size() || is_barrier(insts_[i])) return false;
      if (!touches(insts_[i], base, false)) continue;
      const Transfer access = transfer_at(i);
      const i64 from_old_base = access.offset + (forwards ? by : 0);
      if (access.step == kNop || access.base != base || access.value->reg == base ||
          (from_old_base != 0 && from_old_base != by) ||
          (access.only_advances && (from_old_base != 0 || by != access.bytes)))
        return false;
      Vec<Operand> operands(function_.info.arena);
      operands.append({access.value, access.values});
      operands.resize(operands.size() + 2, Operand::physical(base));
      if (!access.only_advances)
        operands.append({{Operand::immediate(by), Operand::immediate(from_old_base != 0 ? 1 : 0)}});
      Inst stepping = function_.build(access.step, operands);
      for (const size_t gone : {i, at}) function_.inherit(stepping, insts_[gone]);
      insts_[i] = stepping;
      insts_[at] = {};
      return true;
    }
    return false;
  }

  const MachineFunction& function_;
  const TransferForms& forms_;
  const Target& target_;
  std::span<Inst> insts_;
};

}  // namespace

Transfer as_structure_transfer(const Target& target, const Inst& inst, std::span<const StructureForms> table) {
  for (const auto& [first, first_step, members] : table) {
    if (inst.opcode < first || inst.opcode >= first_step) continue;
    return {.value = inst.data,
            .base = inst[members].reg,
            .bytes = i64{members} * target[inst].operands[0].bytes,
            .is_load = inst[0].is_def(),
            .step = static_cast<Opcode>(inst.opcode - first + first_step),
            .only_advances = true,
            .values = members};
  }
  return {};
}

void merge_transfers(MachineFunction& function, const TransferForms& forms) {
  if (!function.info.optimise) return;
  for (const BlockId id : function.order) Merger(function, forms, function.blocks[id].insts).run();
}

}  // namespace tessera
