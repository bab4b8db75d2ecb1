#include "targets/x86/machine_hooks.h"

#include "mode.h"

namespace tessera::TESSERA_MODE {

constexpr Operand kZero{.kind = Operand::Kind::Imm}, kOne{.kind = Operand::Kind::Imm, .imm = 1};

X86Machine::Moves X86Machine::moves_for(u8 bytes, Reg reg) const {
  if (reg < reg::xmm0)
    return bytes > 4 ? Moves{word::kMove, word::kLoad, word::kStore} : Moves{MOV_i32_rr, MOV_i32_rm, MOV_i32_mr};
  if (bytes > 16) return {MOVAPS_doubled, LOAD256, STORE256};
  if (bytes > 8) return {MOVAPS, LOADUPS, STOREUPS};
  return bytes > 4 ? Moves{MOVAPS, LOADSD, STORESD} : Moves{MOVAPS, LOADSS, STORESS};
}

Inst X86Machine::copy(const MachineFunction& function, VRegInfo value, Reg to, Reg from) const {
  return function.make(moves_for(value.bytes, to).copy,
                       {Operand::physical(to, Operand::kDef), Operand::physical(from)});
}

Inst X86Machine::spill(const MachineFunction& function, VRegInfo value, SlotId to, Reg from) const {
  return function.make(moves_for(value.bytes, from).store,
                       {Operand::slot(to), {}, kOne, kZero, kZero, Operand::physical(from)});
}

Inst X86Machine::reload(const MachineFunction& function, VRegInfo value, Reg to, SlotId from) const {
  return function.make(moves_for(value.bytes, to).load,
                       {Operand::physical(to, Operand::kDef), Operand::slot(from), {}, kOne, kZero, kZero});
}

std::span<const Operand> X86Machine::slot_address(const MachineFunction& function, SlotId slot) const {
  return function.make(kNop, {Operand::slot(slot), {}, kOne, kZero, kZero}).operands();
}

void X86Machine::copy_slot(MachineFunction& function, Vec<Inst>& out, SlotId to, SlotId from) const {
  const VReg bits = function.vregs.add({reg_class::xmm, 16});
  out.push_back(function.make(LOADUPS, {Operand::def(bits), Operand::slot(from), {}, kOne, kZero, kZero}));
  out.push_back(function.make(STOREUPS, {Operand::slot(to), {}, kOne, kZero, kZero, Operand::use(bits)}));
}

bool X86Machine::invert_branch(Inst& inst) const {
  if (inst.opcode == JCC) inst[0].imm ^= 1;
  return inst.opcode == JCC;
}

}  // namespace tessera::TESSERA_MODE
