#pragma once

#include "machine/target.h"

namespace tessera::TESSERA_MODE {

class X86Machine : public MachineHooks {
 public:
  struct Moves {
    Opcode copy, load, store;
  };
  virtual Moves moves_for(u8 bytes, Reg reg) const;

  Inst copy(const MachineFunction& function, VRegInfo value, Reg to, Reg from) const override;
  Inst spill(const MachineFunction& function, VRegInfo value, SlotId to, Reg from) const override;
  Inst reload(const MachineFunction& function, VRegInfo value, Reg to, SlotId from) const override;
  std::span<const Operand> slot_address(const MachineFunction& function, SlotId slot) const override;
  void copy_slot(MachineFunction& function, Vec<Inst>& out, SlotId to, SlotId from) const override;
  bool invert_branch(Inst& inst) const override;
};

}  // namespace tessera::TESSERA_MODE
