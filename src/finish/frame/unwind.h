// The kUnwind instructions, with which frame code tells how to find the caller's frame from that point on.
//
// Steps take effect in the final order of the blocks. Emission brackets every block that leaves the function and has
// steps of its own with remember_state and restore_state, so an epilogue need not, unless it spans several blocks.
// The CFA is the stack pointer's value before the call. Emission drops the steps if the function needs no table.
#pragma once

#include "machine/target.h"
#include "object/fragments.h"

namespace tessera::unwind {

inline Inst make(const MachineFunction& function, UnwindStep::Kind kind, Reg reg = Reg::None, i64 offset = 0) {
  const u16 number = reg == Reg::None ? 0 : function.info.target[reg].dwarf;
  return function.make(
      kUnwind, {Operand::immediate(static_cast<i64>(kind)), Operand::immediate(number), Operand::immediate(offset)});
}

inline UnwindStep step_of(const Inst& inst) {
  return {static_cast<UnwindStep::Kind>(inst[0].imm), static_cast<u16>(inst[1].imm), inst[2].imm};
}

// The CFA is `reg` + `offset`.
inline Inst cfa(const MachineFunction& function, Reg reg, i64 offset) {
  return make(function, UnwindStep::Kind::Cfa, reg, offset);
}
inline Inst cfa_register(const MachineFunction& function, Reg reg) {
  return make(function, UnwindStep::Kind::CfaRegister, reg);
}
inline Inst cfa_offset(const MachineFunction& function, i64 offset) {
  return make(function, UnwindStep::Kind::CfaOffset, Reg::None, offset);
}
// The caller's `reg` is at CFA + `offset`.
inline Inst saved(const MachineFunction& function, Reg reg, i64 offset) {
  return make(function, UnwindStep::Kind::Saved, reg, offset);
}
inline Inst restored(const MachineFunction& function, Reg reg) {
  return make(function, UnwindStep::Kind::Restored, reg);
}
inline Inst undone(const MachineFunction& function, const Inst& save) {
  const Inst inst = make(function, UnwindStep::Kind::Restored);
  inst[1] = save[1];
  return inst;
}
inline Inst remember_state(const MachineFunction& function) { return make(function, UnwindStep::Kind::RememberState); }
inline Inst restore_state(const MachineFunction& function) { return make(function, UnwindStep::Kind::RestoreState); }

}  // namespace tessera::unwind
