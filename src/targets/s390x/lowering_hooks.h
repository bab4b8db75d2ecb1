// s390x's side of lowering. The members are defined by topic, in the files named here.
#pragma once

#include "lower/hooks.h"

namespace tessera::s390x {

class Elf final : public LoweringHooks {
 public:
  Elf();

  // conventions.cpp
  Features resolve_features(std::string_view cpu, std::string_view features,
                            std::vector<std::string>& warnings) const override;
  std::string_view refusal(Features features, const CodeOptions& options) const override;
  std::string_view data_layout() const override;
  const Convention* convention(CallingConv which, Features features, bool variadic) const override;

  // addresses.cpp
  bool can_address(const Module& module, const Global& global) const override;
  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const override;

  // stack.cpp
  void enter_variadic(Lowering& lowering, const ArgumentPlacer& named) const override;
  void start_list(Lowering& lowering, NodeId list) const override;
  NodeId next_variadic(Lowering& lowering, Type type, NodeId list) const override;
  std::optional<NodeId> frame_intrinsic(Lowering& lowering, const IntrinsicCall& call) const override;
  void call_stack_probe(Lowering& lowering, NodeId bytes) const override;

  // constraints.cpp
  AsmRegisters asm_registers(std::string_view code, Type type, Features features) const override;
  bool asm_accepts(std::string_view code, i64 value, unsigned bits, Features features) const override;
  bool asm_is_memory(std::string_view code) const override;
  std::string asm_condition_text(std::string_view code, unsigned number) const override;
};

}  // namespace tessera::s390x
