// The parts of hardening and tracing that targets share. They work on code in its final order.
#pragma once

#include "machine/target.h"

namespace tessera {

inline Inst listed(const MachineFunction& function, CodeList list) {
  return function.make(kListed, {Operand::immediate(static_cast<i64>(list))});
}

// The instructions of tracing, as far as a target has them.
struct TracingOpcodes {
  Opcode nop = kNop;            // as many as the policy counts
  Opcode call = kNop;           // of Tracing::first_routine
  u8 variant = 0;               // of its symbol
  Opcode room_for_call = kNop;  // a no-op of the same size
  Opcode sled = kNop;           // it jumps over itself
  Opcode after_return = kNop;   // if a return's sled is the return itself, and then this
};
// Puts the room for a patch and the first call before all else, and adds the sleds.
void add_tracing(MachineFunction& function, const TracingOpcodes& opcodes);

// The units that the policy would have cleared before any exit, of these that are not callee-saved.
UnitMask units_to_clear(const MachineFunction& function, UnitMask general, UnitMask others);
// Those that an instruction names.
UnitMask named_units(const Target& target, std::span<const Operand> operands);
// Whether a call leaves the register free for whatever comes just before it.
bool is_free_at_call(const FunctionInfo& info, const Inst& call, Reg reg);

}  // namespace tessera
