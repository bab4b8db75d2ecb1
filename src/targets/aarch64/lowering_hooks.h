// AArch64's side of setup and lowering. Each part is defined in the file that is named.
#pragma once

#include "lower/abi/convention.h"
#include "lower/hooks.h"
#include "setup/hooks.h"
#include "targets/aarch64/operands.h"

namespace tessera::aarch64 {

class Aapcs final : public LoweringHooks {
 public:
  // conventions.cpp
  Aapcs();
  const Convention* convention(CallingConv which, Features features, bool variadic) const override;

  // stack.cpp
  std::optional<NodeId> own_intrinsic(Lowering& lowering, const IntrinsicCall& call) const override;

  // outline_atomics.cpp
  NodeId call_for_atomic(Lowering& lowering, Op op, Nodes operands, Access access) const override;
};

// composed_intrinsics.cpp
std::optional<NodeId> compose_intrinsic(Lowering& lowering, const IntrinsicCall& call);

const SetupHooks& setup_hooks();      // cpus.cpp
const AddressHooks& address_hooks();  // addresses.cpp
const AsmHooks& asm_hooks();          // constraints.cpp
extern const VariadicList kList;      // stack.cpp

// system_registers.cpp: for a call that reads or writes a register with this name. Fails if there is none.
NodeId access_system_register(Lowering& lowering, const IntrinsicCall& call, std::string_view given);

}  // namespace tessera::aarch64
