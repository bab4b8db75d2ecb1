#include "targets/s390x/encoder.h"
#include "targets/s390x/target.h"

namespace tessera::s390x {
namespace {

struct Moves {
  Opcode copy, load, store;
};

Moves moves_for(u8 bytes, Reg reg) {
  if (reg < reg::f0) return bytes > 4 ? Moves{L_i64_r, L_i64_m, ST_i64} : Moves{L_i32_r, L_i32_m, ST_i32};
  if (reg >= reg::v0) return {VLR, VL, VST};
  if (reg >= reg::q0) return {LDR_f128, LX, STX};
  return bytes > 4 ? Moves{LDR_f64, LD_f64, STD_f64} : Moves{LDR_f32, LD_f32, STD_f32};
}

constexpr Operand kZero{.kind = Operand::Kind::Imm};

class Machine final : public MachineHooks {
 public:
  Inst copy(const MachineFunction& function, VRegInfo value, Reg to, Reg from) const override {
    return function.make(moves_for(value.bytes, to).copy,
                         {Operand::physical(to, Operand::kDef), Operand::physical(from)});
  }

  Inst spill(const MachineFunction& function, VRegInfo value, SlotId to, Reg from) const override {
    return function.make(moves_for(value.bytes, from).store, {Operand::slot(to), {}, kZero, Operand::physical(from)});
  }

  Inst reload(const MachineFunction& function, VRegInfo value, Reg to, SlotId from) const override {
    return function.make(moves_for(value.bytes, to).load,
                         {Operand::physical(to, Operand::kDef), Operand::slot(from), {}, kZero});
  }

  std::span<const Operand> slot_address(const MachineFunction& function, SlotId slot) const override {
    return function.make(kNop, {Operand::slot(slot), {}, kZero}).operands();
  }

  bool invert_branch(Inst& inst) const override {
    inst[0].imm ^= inst.opcode == BRC ? kAllCodes : kAllRelations;
    return true;
  }
};

}  // namespace

const MachineHooks& machine_hooks() {
  static const Machine hooks;
  return hooks;
}

}  // namespace tessera::s390x
