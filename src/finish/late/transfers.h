// Merges a load or a store with its neighbour in memory into a pair, or with an addition to its base.
#pragma once

#include <optional>

#include "machine/target.h"

namespace tessera {

// A plain access at a constant distance from a register.
struct Transfer {
  const Operand* value = nullptr;  // a register, or the immediate zero
  Reg base = Reg::None;
  i64 offset = 0;
  i64 bytes = 0;
  bool is_load = false;
  Opcode pair = kNop;
  Opcode step = kNop;          // takes (value, base as a def and a use, the amount, whether it is added first)
  bool is_aligned = false;     // to a word
  bool only_advances = false;  // `step` adds `bytes` afterwards, and lacks the last two operands
  u8 values = 1;               // with that: how many operands from `value` on are transferred

  explicit operator bool() const { return value != nullptr; }
  bool is_zero() const { return value->kind == Operand::Kind::Imm; }
};

// The forms of a load or a store of structures. Each has its members and then its base. Those of the instruction that
// advances follow them, in the same order.
struct StructureForms {
  Opcode first;
  Opcode first_step;
  u8 members;
};
Transfer as_structure_transfer(const Target& target, const Inst& inst, std::span<const StructureForms> table);

// What a target's instructions can do.
class TransferForms {
 public:
  // None if the instruction is no plain access.
  virtual Transfer as_transfer(const Inst& inst) const = 0;
  // One instruction for two neighbours with the same `pair`, if there is one.
  virtual std::optional<Inst> pair(const MachineFunction& function, const Transfer& low,
                                   const Transfer& high) const = 0;
  // If the instruction adds to operand 0 an amount that an access could add instead: that amount. Else zero.
  virtual i64 step(const Inst& inst) const = 0;

 protected:
  ~TransferForms() = default;
};

void merge_transfers(MachineFunction& function, const TransferForms& forms);

}  // namespace tessera
