// The lowering of x86-64's two ABIs. Each has the other's convention too.
#pragma once

#include "lower/abi/convention.h"
#include "targets/x86/lowering_hooks.h"

namespace tessera::x86 {

class SystemV : public X86Lowering {
 public:
  // conventions.cpp
  static Facts own_facts();
  using X86Lowering::X86Lowering;
  std::string_view data_layout() const override;
  const Convention* convention(CallingConv which, Features features, bool variadic) const override;

  // addresses.cpp
  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const override;

  // variadic.cpp
  void enter_variadic(Lowering& lowering, const ArgumentPlacer& named) const override;
  void start_list(Lowering& lowering, NodeId list) const override;
  NodeId next_variadic(Lowering& lowering, Type type, NodeId list) const override;
};

const Convention* windows_convention(Features features);
const LoweringHooks& windows_lowering();

}  // namespace tessera::x86
