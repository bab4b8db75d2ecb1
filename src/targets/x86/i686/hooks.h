// The parts of the 32-bit target. Each is defined in the file that is named.
#pragma once

#include "targets/x86/lowering_hooks.h"

namespace tessera::i686 {

class Linux final : public X86Lowering {
 public:
  // conventions.cpp
  Linux();
  std::string_view data_layout() const override;
  const Convention* convention(CallingConv which, Features features, bool variadic) const override;

  // addresses.cpp
  bool can_address(const Module& module, const Global& global) const override;
  NodeId near_address(Lowering& lowering, NodeId symbol) const override;
  NodeId far_address(Lowering& lowering, SymbolId symbol) const override;
  NodeId special_callee(Lowering& lowering, SymbolId symbol, bool is_near) const override;
  std::pair<Reg, NodeId> callee_base(Lowering& lowering, NodeId callee) const override;
  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const override;

  // floats.cpp
  NodeId legalise(Lowering& lowering, const Node& node) const override;
};

// x87_stack.cpp: leaves a result on the x87's stack if its only reader can find it there.
void keep_on_x87_stack(MachineFunction& function);
// stack_steps.cpp: adds what goes with the instructions that move the stack pointer for a moment.
void add_stack_steps(MachineFunction& function);

}  // namespace tessera::i686
