#include "targets/x86/machine_hooks.h"

#include "targets/x86/description.h"

namespace tessera::x86 {
namespace {

struct Moves {
  Opcode copy, load, store;
};

Moves moves_for(u8 bytes, Reg reg) {
  if (reg < reg::xmm0)
    return bytes > 4 ? Moves{MOV_i64_rr, MOV_i64_rm, MOV_i64_mr} : Moves{MOV_i32_rr, MOV_i32_rm, MOV_i32_mr};
  if (bytes > 16) return {MOVAPS_doubled, LOAD256, STORE256};
  if (bytes > 8) return {MOVAPS, LOADUPS, STOREUPS};
  return bytes > 4 ? Moves{MOVAPS, LOADSD, STORESD} : Moves{MOVAPS, LOADSS, STORESS};
}

constexpr Operand kZero{.kind = Operand::Kind::Imm}, kOne{.kind = Operand::Kind::Imm, .imm = 1};

class Hooks final : public MachineHooks {
 public:
  Inst copy(const MachineFunction& function, VRegInfo value, Reg to, Reg from) const override {
    return function.make(moves_for(value.bytes, to).copy,
                         {Operand::physical(to, Operand::kDef), Operand::physical(from)});
  }

  Inst spill(const MachineFunction& function, VRegInfo value, SlotId to, Reg from) const override {
    return function.make(moves_for(value.bytes, from).store,
                         {Operand::slot(to), {}, kOne, kZero, kZero, Operand::physical(from)});
  }

  Inst reload(const MachineFunction& function, VRegInfo value, Reg to, SlotId from) const override {
    return function.make(moves_for(value.bytes, to).load,
                         {Operand::physical(to, Operand::kDef), Operand::slot(from), {}, kOne, kZero, kZero});
  }

  std::span<const Operand> slot_address(const MachineFunction& function, SlotId slot) const override {
    return function.make(kNop, {Operand::slot(slot), {}, kOne, kZero, kZero}).operands();
  }

  void copy_slot(MachineFunction& function, Vec<Inst>& out, SlotId to, SlotId from) const override {
    const VReg bits = function.vregs.add({reg_class::xmm, 16});
    out.push_back(function.make(LOADUPS, {Operand::def(bits), Operand::slot(from), {}, kOne, kZero, kZero}));
    out.push_back(function.make(STOREUPS, {Operand::slot(to), {}, kOne, kZero, kZero, Operand::use(bits)}));
  }

  bool invert_branch(Inst& inst) const override {
    if (inst.opcode == JCC) inst[0].imm ^= 1;
    return inst.opcode == JCC;
  }
};

}  // namespace

const MachineHooks& machine_hooks() {
  static const Hooks hooks;
  return hooks;
}

}  // namespace tessera::x86
