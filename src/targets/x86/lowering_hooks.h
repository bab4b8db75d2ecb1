// x86's side of lowering, as far as its ABIs agree. The members are defined by topic, in the files named here.
#pragma once

#include "lower/hooks.h"
#include "mode.h"

namespace tessera::TESSERA_MODE {

// Set besides the description's features: the first SSE, which matters only to how vectors are passed.
inline constexpr Features kHasSse = Features{1} << 62;
// And that vzeroupper is switched off.
inline constexpr Features kKeepsUpperHalves = Features{1} << 61;

class X86Lowering : public LoweringHooks {
 public:
  using LoweringHooks::LoweringHooks;

  // cpus.cpp
  Features resolve_features(std::string_view cpu, std::string_view features,
                            std::vector<std::string>& warnings) const override;
  std::string_view refusal(Features features, const CodeOptions& options) const override;

  // stack.cpp. The first three are for a va_list that is a pointer to the next argument.
  void enter_variadic(Lowering& lowering, const ArgumentPlacer& named) const override;
  void start_list(Lowering& lowering, NodeId list) const override;
  NodeId next_variadic(Lowering& lowering, Type type, NodeId list) const override;
  bool passes_differently(Type type, Features features) const override;
  std::optional<NodeId> frame_intrinsic(Lowering& lowering, const IntrinsicCall& call) const override;
  void call_stack_probe(Lowering& lowering, NodeId bytes) const override;
  NodeId load_from_thread(Lowering& lowering, std::string_view reg, NodeId offset, Access access) const override;
  // That of the running function's own frame.
  virtual NodeId frame_pointer_value(Lowering& lowering) const;

  // constraints.cpp
  AsmRegisters asm_registers(std::string_view code, Type type, Features features) const override;
  bool asm_accepts(std::string_view code, i64 value, unsigned bits, Features features) const override;
  bool asm_is_symbol(std::string_view code) const override { return code == "Ws"; }
  std::string asm_condition_text(std::string_view code, unsigned number) const override;
  std::optional<unsigned> asm_stack_depth(std::string_view code) const override;
  std::string asm_stack_name(unsigned depth, bool intel_dialect) const override;

 protected:
  ~X86Lowering() = default;
};

// Each register but a pair is one unit, numbered as the register is.
constexpr UnitMask unit(Reg reg) { return UnitMask{1} << index_of(reg); }
constexpr UnitMask units(std::initializer_list<Reg> registers) {
  UnitMask mask = 0;
  for (const Reg reg : registers) mask |= unit(reg);
  return mask;
}

// On i686, C's va_arg expects these at a multiple of their size, whichever registers the CPU has.
constexpr bool is_aligned_vector(Type type) {
  return type.is_vector() && (type.total_bits() == 128 || type.total_bits() == 256 || type.total_bits() == 512);
}

inline constexpr GuardSlot kGuardSlots[] = {{System::kFuchsia, 16}, {System::kGuardAsInGlibc, 5 * kWord}};

// What the ABIs have in common.
constexpr LoweringHooks::Facts common_facts() {
  return {.stack_pointer = reg::rsp,
          .frame_pointer = reg::rbp,
          .stack_align = 16,
          .current_address = op::current_address,
          .set_stack_pointer = op::set_stack_pointer,
          .got = op::got,
          .thread_pointer = op::thread_pointer,
          .exception_registers = {reg::rax, reg::rdx},
          .list_bytes = kWord,
          .absolute = op::absolute,
          .push_result = op::x87_push,
          .pop_result = op::x87_pop,
          .match_asm_address = match_address,
          .other_clobbers =
              "eflags rflags df fpcr fpcw fpsw mxcsr ssp argp frame ip eip rip cs ds es fs gs ss st st(#) "
              "fp# mm# xmm# ymm# zmm# k# tmm# tmmcfg bnd# cr# dr# r# r#b r#w r#d",
          .flow_protection = FlowProtection::Cet,
          .guard_slots = kGuardSlots,
          .untracked = op::untracked};
}

}  // namespace tessera::TESSERA_MODE
