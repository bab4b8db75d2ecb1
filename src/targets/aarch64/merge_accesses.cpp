// Merges a load or a store with its neighbour in memory into a pair, or with an addition to its base.
#include "targets/aarch64/hooks.h"
#include "targets/aarch64/operands.h"

namespace tessera::aarch64 {
namespace {

constexpr size_t kWindow = 12;  // how many instructions apart the two may be

// A plain access at a constant distance from a register.
struct Transfer {
  const Operand* value = nullptr;  // a register, or the immediate zero
  Reg base = Reg::None;
  i64 offset = 0;
  i64 bytes = 0;
  bool is_load = false;
  Opcode pair = kNop;
  Opcode step = kNop;

  explicit operator bool() const { return value != nullptr; }
  bool is_zero() const { return value->kind == Operand::Kind::Imm; }
};

Transfer as_transfer(const Inst& inst) {
  const auto of = [&](bool is_load, i64 bytes, Opcode pair, Opcode step) -> Transfer {
    const Operand* address = &inst[is_load ? 1 : 0];
    if (address[kIndex].kind != Operand::Kind::None || address[kDisplacement].kind != Operand::Kind::Imm ||
        (inst.flags & Inst::kOrdered) != 0)
      return {};
    return {&inst[is_load ? 0 : inst.count - 1],
            address[kBase].reg,
            address[kDisplacement].imm,
            bytes,
            is_load,
            pair,
            step};
  };
  switch (inst.opcode) {
    case LDRZ_i8: return of(true, 1, kNop, LDR_STEP_i8);
    case LDRZ_i16: return of(true, 2, kNop, LDR_STEP_i16);
    case LDR_i32: return of(true, 4, LDP_i32, LDR_STEP_i32);
    case LDR_i64: return of(true, 8, LDP_i64, LDR_STEP_i64);
    case LDRF_f32: return of(true, 4, LDP_f32, LDR_STEP_f32);
    case LDRF_f64: return of(true, 8, LDP_f64, LDR_STEP_f64);
    case LDRF_f128: return of(true, 16, LDP_f128, LDR_STEP_f128);
    case STR_i8_r: return of(false, 1, kNop, STR_STEP_i8);
    case STR_i16_r: return of(false, 2, kNop, STR_STEP_i16);
    case STR_i32_r: return of(false, 4, STP_i32_rr, STR_STEP_i32);
    case STR_i64_r: return of(false, 8, STP_i64_rr, STR_STEP_i64);
    case STR_i8_i: return of(false, 1, kNop, kNop);
    case STR_i16_i: return of(false, 2, kNop, kNop);
    case STR_i32_i: return of(false, 4, STP_i32_rr, kNop);
    case STR_i64_i: return of(false, 8, STP_i64_rr, kNop);
    case STRF_f32: return of(false, 4, STPF_f32, STR_STEP_f32);
    case STRF_f64: return of(false, 8, STPF_f64, STR_STEP_f64);
    case STRF_f128: return of(false, 16, STPF_f128, STR_STEP_f128);
    default: return {};
  }
}

static_assert(STP_i32_ri == STP_i32_rr + 1 && STP_i32_ir == STP_i32_rr + 2 && STP_i32_ii == STP_i32_rr + 3);

class Merger {
 public:
  Merger(const MachineFunction& function, std::span<Inst> insts)
      : function_(function), target_(function.info.target), insts_(insts) {}

  void run() {
    for (size_t i = 0; i < insts_.size(); ++i)
      if (const Transfer first = as_transfer(insts_[i]); first.pair != kNop) find_partner(i, first);
    for (size_t i = 0; i < insts_.size(); ++i)
      if (const Inst& inst = insts_[i]; inst.opcode == ADDI_i64 && inst[0].reg == inst[1].reg &&
                                        inst[0].reg != reg::sp && fits_signed(inst[2].imm, 9))
        if (!fold_step(i, false)) fold_step(i, true);
  }

 private:
  bool is_barrier(const Inst& inst) const {
    return target_[inst].is(InstInfo::kSideEffect | InstInfo::kTerminator) || (inst.flags & Inst::kOrdered) != 0;
  }

  // Whether the instruction writes the register or, unless `only_writes`, reads it.
  bool touches(const Inst& inst, Reg reg, bool only_writes) const {
    for (const Operand& operand : inst.operands())
      if (operand.kind == Operand::Kind::Physical && (!only_writes || operand.is_def()) &&
          (operand.reg == reg ||
           (!is_general(reg) && !is_general(operand.reg) && number_of(operand.reg) == number_of(reg))))
        return true;
    return false;
  }

  // Whether the access may cross the instructions between these two, none of which changes its base.
  bool may_cross(const Transfer& moved, size_t from, size_t to) const {
    for (size_t i = from + 1; i < to; ++i) {
      const Inst& inst = insts_[i];
      if (!moved.is_zero() && touches(inst, moved.value->reg, !moved.is_load)) return false;
      if (!target_[inst].is(moved.is_load ? InstInfo::kStores : InstInfo::kLoads | InstInfo::kStores)) continue;
      const Transfer other = as_transfer(inst);
      if (!other || other.base != moved.base ||
          (other.offset < moved.offset + moved.bytes && moved.offset < other.offset + other.bytes))
        return false;
    }
    return true;
  }

  Inst make_pair(const Transfer& low, const Transfer& high) const {
    if (low.is_load) return function_.build(low.pair, {*low.value, *high.value, use(low.base), number(low.offset)});
    const Opcode opcode = low.pair + (low.is_zero() ? 2 : 0) + (high.is_zero() ? 1 : 0);
    return function_.build(opcode, {use(low.base), number(low.offset), *low.value, *high.value});
  }

  void find_partner(size_t at, const Transfer& first) {
    if (first.offset % first.bytes != 0) return;
    for (size_t i = at + 1; i < insts_.size() && i <= at + kWindow; ++i) {
      if (is_barrier(insts_[i]) || touches(insts_[i - 1], first.base, true)) return;
      const Transfer second = as_transfer(insts_[i]);
      if (second.pair != first.pair || second.base != first.base ||
          static_cast<i64>(magnitude(second.offset - first.offset)) != first.bytes)
        continue;
      const bool rises = first.offset < second.offset;
      if (!fits_signed((rises ? first : second).offset / first.bytes, 7) ||
          (first.is_load && first.value->reg == second.value->reg))
        continue;
      const bool rises_to_first = may_cross(second, at, i);
      if (!rises_to_first && !may_cross(first, at, i)) continue;
      insts_[rises_to_first ? at : i] = rises ? make_pair(first, second) : make_pair(second, first);
      insts_[rises_to_first ? i : at] = {};
      return;
    }
  }

  // Gives the addition at `at` to the nearest instruction that has to do with its register, if that can take it.
  bool fold_step(size_t at, bool forwards) {
    const Reg base = insts_[at][0].reg;
    const i64 by = insts_[at][2].imm;
    for (size_t distance = 1; distance <= kWindow; ++distance) {
      const size_t i = forwards ? at + distance : at - distance;
      if (i >= insts_.size() || is_barrier(insts_[i])) return false;
      if (!touches(insts_[i], base, false)) continue;
      const Transfer access = as_transfer(insts_[i]);
      const i64 from_old_base = access.offset + (forwards ? by : 0);
      if (access.step == kNop || access.base != base || access.value->reg == base ||
          (from_old_base != 0 && from_old_base != by))
        return false;
      insts_[i] = function_.build(
          access.step, {*access.value, def(base), use(base), number(by), number(from_old_base != 0 ? 1 : 0)});
      insts_[at] = {};
      return true;
    }
    return false;
  }

  const MachineFunction& function_;
  const Target& target_;
  std::span<Inst> insts_;
};

}  // namespace

void merge_accesses(MachineFunction& function) {
  for (const BlockId id : function.order) Merger(function, function.blocks[id].insts).run();
}

}  // namespace tessera::aarch64
