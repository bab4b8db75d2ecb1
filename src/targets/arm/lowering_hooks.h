// ARM's side of lowering. The members are defined by topic, in the files named here.
#pragma once

#include "lower/hooks.h"
#include "targets/arm/operands.h"

namespace tessera::arm {

class Aapcs final : public LoweringHooks {
 public:
  Aapcs();

  // cpus.cpp
  std::string triple_features(const CodeOptions& options, std::string_view cpu) const override;
  Features resolve_features(std::string_view cpu, std::string_view features,
                            std::vector<std::string>& warnings) const override;
  std::string_view refusal(Features features, const CodeOptions& options) const override;

  // conventions.cpp
  std::string_view data_layout() const override { return "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"; }
  UnitMask reserved_registers(Features features) const override;
  Reg frame_pointer(Features features) const override { return frame_pointer_for(features); }
  bool needs_strict_align(Features features) const override { return (features & feature::strict_align) != 0; }
  const Convention* convention(CallingConv which, Features features, bool variadic) const override;
  bool passes_differently(Type type, Features features) const override;

  // runtime.cpp
  NodeId call_routine(Lowering& lowering, std::string_view name, Type result, Nodes args) const override;
  NodeId thread_pointer(Lowering& lowering) const override;
  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const override;

  // intrinsics.cpp
  void enter_variadic(Lowering& lowering, const ArgumentPlacer& named) const override;
  void start_list(Lowering& lowering, NodeId list) const override;
  NodeId next_variadic(Lowering& lowering, Type type, NodeId list) const override;
  std::optional<NodeId> frame_intrinsic(Lowering& lowering, const IntrinsicCall& call) const override;

  // constraints.cpp
  AsmRegisters asm_registers(std::string_view code, Type type, Features features) const override;
  bool asm_accepts(std::string_view code, i64 value, unsigned bits, Features features) const override;
  bool asm_is_memory(std::string_view code) const override { return code == "Q" || code.starts_with('U'); }
  std::string asm_condition_text(std::string_view /*code*/, unsigned /*number*/) const override { return {}; }
};

inline bool has(const Lowering& lowering, Features features) { return (lowering.info.features & features) == features; }

// special_registers.cpp: llvm.read_register and its relatives, and the intrinsics for coprocessors and the float unit.
std::optional<NodeId> lower_register_intrinsic(Lowering& lowering, const IntrinsicCall& call);

}  // namespace tessera::arm
