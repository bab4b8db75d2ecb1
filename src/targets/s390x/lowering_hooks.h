// s390x's side of setup and lowering. Each part is defined in the file that is named.
#pragma once

#include "lower/abi/convention.h"
#include "lower/hooks.h"
#include "setup/hooks.h"

namespace tessera::s390x {

class Elf final : public LoweringHooks {
 public:
  // conventions.cpp
  Elf();
  const Convention* convention(CallingConv which, Features features, bool variadic) const override;

  // stack.cpp
  std::optional<NodeId> own_intrinsic(Lowering& lowering, const IntrinsicCall& call) const override;
  void call_stack_probe(Lowering& lowering, NodeId bytes) const override;
};

const SetupHooks& setup_hooks();      // cpus.cpp
const AddressHooks& address_hooks();  // addresses.cpp
const AsmHooks& asm_hooks();          // constraints.cpp
extern const VariadicList kList;      // stack.cpp

}  // namespace tessera::s390x
