// AArch64's side of lowering. The members are defined by topic, in the files named here.
#pragma once

#include "lower/hooks.h"
#include "targets/aarch64/operands.h"

namespace tessera::aarch64 {

class Aapcs final : public LoweringHooks {
 public:
  Aapcs();

  // cpus.cpp
  Features resolve_features(std::string_view cpu, std::string_view features,
                            std::vector<std::string>& warnings) const override;
  std::string_view refusal(Features features, const CodeOptions& options) const override;

  // conventions.cpp
  std::string_view data_layout() const override;
  UnitMask reserved_registers(Features features) const override;
  bool makes_float(Type type, i64 bits) const override;
  const Convention* convention(CallingConv which, Features features, bool variadic) const override;

  // addresses.cpp
  bool can_address(const Module& module, const Global& global) const override;
  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const override;

  // stack.cpp
  void enter_variadic(Lowering& lowering, const ArgumentPlacer& named) const override;
  void start_list(Lowering& lowering, NodeId list) const override;
  NodeId next_variadic(Lowering& lowering, Type type, NodeId list) const override;
  std::optional<NodeId> frame_intrinsic(Lowering& lowering, const IntrinsicCall& call) const override;

  // outline_atomics.cpp
  NodeId call_for_atomic(Lowering& lowering, Op op, Nodes operands, Access access) const override;

  // constraints.cpp
  AsmRegisters asm_registers(std::string_view code, Type type, Features features) const override;
  bool asm_accepts(std::string_view code, i64 value, unsigned bits, Features features) const override;
  bool asm_is_memory(std::string_view code) const override { return code == "Q"; }
  bool asm_is_symbol(std::string_view code) const override { return code == "S"; }
  std::string asm_condition_text(std::string_view code, unsigned number) const override;
};

}  // namespace tessera::aarch64
