#include <algorithm>

#include "finish/late/transfers.h"
#include "targets/arm/hooks.h"
#include "targets/arm/operands.h"
#include "targets/arm/target.h"

namespace tessera::arm {
namespace {

struct Moves {
  Opcode copy, load, store;
};

Moves moves_for(const MachineFunction& function, Reg reg) {
  if (is_general(reg)) return {MOV, LDR, STR_i32};
  if (is_single(reg)) return {VMOV_f32, VLDR_f32, VSTR_f32};
  if (is_double(reg))
    return {(function.info.features & feature::fp64) != 0 ? VMOV_f64 : VMOV_HALVES, VLDR_f64, VSTR_f64};
  return is_quad(reg) ? Moves{QMOV, QRELOAD, QSPILL} : Moves{MOV_PAIR, LDR_PAIR, STR_PAIR};
}

constexpr Operand kZero{.kind = Operand::Kind::Imm};

constexpr StructureForms kStructures[] = {{VLD2_v16i8, VLD2_STEP_v16i8, 2}, {VST2_v16i8, VST2_STEP_v16i8, 2},
                                          {VLD3_v16i8, VLD3_STEP_v16i8, 3}, {VST3_v16i8, VST3_STEP_v16i8, 3},
                                          {VLD4_v16i8, VLD4_STEP_v16i8, 4}, {VST4_v16i8, VST4_STEP_v16i8, 4}};

class Forms final : public TransferForms {
 public:
  Transfer as_transfer(const Inst& inst) const override {
    const auto of = [&](bool is_load, i64 bytes, Opcode pair, Opcode step) -> Transfer {
      const Operand* address = &inst[is_load ? 1 : 0];
      if (address[kIndex].kind != Operand::Kind::None) return {};
      const Reg base = address[kBase].reg;
      return {&inst[is_load ? 0 : inst.count - 1],
              base,
              address[kDisplacement].imm,
              bytes,
              is_load,
              pair,
              step,
              base == reg::sp || (inst.flags & Inst::kAligned) != 0};
    };
    // The address is a base, and perhaps a displacement.
    const auto advancing = [&](bool is_load, i64 bytes, Opcode step) -> Transfer {
      const Operand* address = &inst[is_load ? 1 : 0];
      const i64 offset = inst.count > 2 ? address[kDisplacement].imm : 0;
      return {&inst[is_load ? 0 : inst.count - 1], address[kBase].reg, offset, bytes, is_load, kNop, step, false, true};
    };
    switch (inst.opcode) {
      case LDR: return of(true, 4, LDRD, LDR_STEP_i32);
      case LDRZ_i8: return of(true, 1, kNop, LDR_STEP_i8);
      case LDRZ_i16: return of(true, 2, kNop, LDR_STEP_i16);
      case LDRS_i8: return of(true, 1, kNop, LDRS_STEP_i8);
      case LDRS_i16: return of(true, 2, kNop, LDRS_STEP_i16);
      case STR_i8: return of(false, 1, kNop, STR_STEP_i8);
      case STR_i16: return of(false, 2, kNop, STR_STEP_i16);
      case STR_i32: return of(false, 4, STRD, STR_STEP_i32);
      case VLDR_f32: return advancing(true, 4, VLDR_STEP_f32);
      case VLDR_f64: return advancing(true, 8, VLDR_STEP_f64);
      case VSTR_f32: return advancing(false, 4, VSTR_STEP_f32);
      case VSTR_f64: return advancing(false, 8, VSTR_STEP_f64);
      case QLOAD_HALF: return advancing(true, 8, QLOAD_HALF_STEP);
      case QLOAD_ALIGNED:
      case QLOAD: return advancing(true, 16, QLOAD_STEP);
      case QSTORE_HALF: return advancing(false, 8, QSTORE_HALF_STEP);
      case QSTORE_ALIGNED:
      case QSTORE: return advancing(false, 16, QSTORE_STEP);
      default: return as_structure_transfer(target(), inst, kStructures);
    }
  }

  std::optional<Inst> pair(const MachineFunction& function, const Transfer& low, const Transfer& high) const override {
    const unsigned first = number_of(low.value->reg);
    const bool fits = is_thumb(function.info)
                          ? std::abs(low.offset) <= 1020
                          : std::abs(low.offset) < 256 && first % 2 == 0 && number_of(high.value->reg) == first + 1;
    if (!fits || !(low.is_aligned || high.is_aligned)) return std::nullopt;
    return low.is_load ? function.build(LDRD, {*low.value, *high.value, use(low.base), number(low.offset)})
                       : function.build(STRD, {use(low.base), number(low.offset), *low.value, *high.value});
  }

  i64 step(const Inst& inst) const override {
    if ((inst.opcode != ADD_i && inst.opcode != SUB_i) || inst[0].reg != inst[1].reg || inst[0].reg == reg::sp ||
        inst[2].imm > 255)
      return 0;
    return inst.opcode == ADD_i ? inst[2].imm : -inst[2].imm;
  }
};

// Thumb-1 can only step over a word.
class NarrowForms final : public TransferForms {
 public:
  Transfer as_transfer(const Inst& inst) const override {
    const bool is_load = inst.opcode == LDR;
    if (!is_load && inst.opcode != STR_i32) return {};
    const Operand *address = &inst[is_load ? 1 : 0], *value = &inst[is_load ? 0 : inst.count - 1];
    if (address[kIndex].kind != Operand::Kind::None || (inst.flags & Inst::kAligned) == 0 || !is_low(value->reg))
      return {};
    return {
        value, address[kBase].reg, address[kDisplacement].imm, 4, is_load, kNop, is_load ? LOAD_NEXT : STORE_NEXT, true,
        true};
  }
  std::optional<Inst> pair(const MachineFunction& /*function*/, const Transfer& /*low*/,
                           const Transfer& /*high*/) const override {
    return std::nullopt;
  }
  i64 step(const Inst& inst) const override {
    return inst.opcode == ADDS_i && inst[0].reg == inst[1].reg && (inst.flags & Inst::kFlagsUsed) == 0 ? inst[2].imm
                                                                                                       : 0;
  }
};

class Machine final : public MachineHooks {
 public:
  Inst copy(const MachineFunction& function, VRegInfo /*value*/, Reg to, Reg from) const override {
    return function.make(moves_for(function, to).copy, {def(to), use(from)});
  }

  Inst spill(const MachineFunction& function, VRegInfo /*value*/, SlotId to, Reg from) const override {
    const Opcode opcode = moves_for(function, from).store;
    return is_general(from) ? function.make(opcode, {Operand::slot(to), kZero, {}, kZero, use(from)})
                            : function.make(opcode, {Operand::slot(to), kZero, use(from)});
  }

  Inst reload(const MachineFunction& function, VRegInfo /*value*/, Reg to, SlotId from) const override {
    const Opcode opcode = moves_for(function, to).load;
    return is_general(to) ? function.make(opcode, {def(to), Operand::slot(from), kZero, {}, kZero})
                          : function.make(opcode, {def(to), Operand::slot(from), kZero});
  }

  std::span<const Operand> slot_address(const MachineFunction& function, SlotId slot) const override {
    return function.make(kNop, {Operand::slot(slot), kZero, {}, kZero}).operands();
  }

  Opcode flag_setting_form(const MachineFunction& function, const Inst& inst) const override {
    constexpr std::pair<Opcode, Opcode> kForms[] = {{ADD_r, ADDS_r}, {ADD_i, ADDS_i}, {SUB_r, SUBS_r},
                                                    {SUB_i, SUBS_i}, {RSB_i, RSBS_i}, {AND_r, ANDS_r},
                                                    {AND_i, ANDS_i}, {ORR_r, ORRS_r}, {ORR_i, ORRS_i}};
    const auto* form = std::ranges::find(kForms, inst.opcode, &std::pair<Opcode, Opcode>::first);
    if (form == std::end(kForms) || !inst[1].is_virtual()) return kNop;
    // The plain forms take more constants.
    const bool fits = inst[2].is_virtual() ||
                      (inst[2].kind == Operand::Kind::Imm && modified_immediate(inst[2].imm, is_thumb(function.info)));
    return fits ? form->second : Opcode{kNop};
  }
  bool invert_branch(Inst& inst) const override {
    inst[0].imm ^= 1;
    return true;
  }
};

}  // namespace

void merge_accesses(MachineFunction& function) {
  is_thumb1(function.info) ? merge_transfers(function, NarrowForms()) : merge_transfers(function, Forms());
}

const MachineHooks& machine_hooks() {
  static const Machine hooks;
  return hooks;
}

}  // namespace tessera::arm
