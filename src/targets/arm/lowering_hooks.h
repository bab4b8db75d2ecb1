// ARM's side of setup and lowering. Each part is defined in the file that is named.
#pragma once

#include "lower/abi/convention.h"
#include "lower/hooks.h"
#include "setup/hooks.h"
#include "targets/arm/operands.h"

namespace tessera::arm {

class Aapcs final : public LoweringHooks {
 public:
  // conventions.cpp
  Aapcs();
  const Convention* convention(CallingConv which, Features features, bool variadic) const override;
  bool passes_differently(Type type, Features features) const override;
  const LoopFacts& loop_facts(Features features) const override;
  void enter(Lowering& lowering) const override;

  // runtime.cpp
  NodeId call_routine(Lowering& lowering, std::string_view name, Type result, Nodes args) const override;

  // intrinsics.cpp
  std::optional<NodeId> own_intrinsic(Lowering& lowering, const IntrinsicCall& call) const override;
};

// composed_intrinsics.cpp
std::optional<NodeId> compose_intrinsic(Lowering& lowering, const IntrinsicCall& call);

const SetupHooks& setup_hooks();      // cpus.cpp
const AddressHooks& address_hooks();  // addresses.cpp
const AsmHooks& asm_hooks();          // constraints.cpp
extern const VariadicList kList;      // intrinsics.cpp

inline bool has(const Lowering& lowering, Features features) { return has(lowering.info, features); }

// special_registers.cpp: llvm.read_register and its relatives, and the intrinsics for coprocessors and the float unit.
std::optional<NodeId> lower_register_intrinsic(Lowering& lowering, const IntrinsicCall& call);

}  // namespace tessera::arm
