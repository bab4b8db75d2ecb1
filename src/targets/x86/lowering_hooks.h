// x86's side of setup and lowering, as far as its ABIs agree. Each part is defined in the file that is named.
#pragma once

#include "lower/abi/convention.h"
#include "lower/hooks.h"
#include "mode.h"
#include "setup/hooks.h"

namespace tessera::TESSERA_MODE {

// Set besides the description's features: the first SSE, which matters only to how vectors are passed.
inline constexpr Features kHasSse = Features{1} << 62;
// And that vzeroupper is switched off.
inline constexpr Features kKeepsUpperHalves = Features{1} << 61;

constexpr bool has_only_x87(Features features) { return (features & (feature::x87 | feature::sse2)) == feature::x87; }

// cpus.cpp
class X86Setup final : public SetupHooks {
 public:
  using SetupHooks::SetupHooks;

  Features resolve_features(std::string_view cpu, std::string_view features,
                            std::vector<std::string>& warnings) const override;
  std::string_view refusal(Features features, const CodeOptions& options) const override;
  CpuTraits traits(Features /*features*/) const override { return {reg::rbp}; }
};

class X86Lowering : public LoweringHooks {
 public:
  using LoweringHooks::LoweringHooks;

  // vector_passing.cpp
  bool passes_differently(Type type, Features features) const override;

  // stack.cpp
  std::optional<NodeId> own_intrinsic(Lowering& lowering, const IntrinsicCall& call) const override;
  void call_stack_probe(Lowering& lowering, NodeId bytes) const override;
  // That of the running function's own frame.
  virtual NodeId frame_pointer_value(Lowering& lowering) const;

 protected:
  ~X86Lowering() = default;
};

class X86Addresses : public AddressHooks {
 public:
  using AddressHooks::AddressHooks;

  // stack.cpp
  NodeId load_from_thread(Lowering& lowering, std::string_view reg, NodeId offset, Access access) const override;

 protected:
  ~X86Addresses() = default;
};

// stack.cpp: a va_list that is a pointer to the next argument.
extern const VariadicList kPointerList;

// vector_passing.cpp: for Cutting::plan_vector.
VectorPlan plan_for_sse(Type vector);
VectorPlan plan_for_avx(Type vector);

// composed_intrinsics.cpp
std::optional<NodeId> compose_intrinsic(Lowering& lowering, const IntrinsicCall& call);

// constraints.cpp
const AsmHooks& asm_hooks();

// x87.cpp
extern const ResultStack kX87Results;
const RegisterStack& x87_stack();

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
inline constexpr std::string_view kProtections[] = {"cf-protection-branch",
                                                    "cf-protection-return",
                                                    "retpoline",
                                                    "retpoline-indirect-calls",
                                                    "retpoline-indirect-branches",
                                                    "retpoline-external-thunk",
                                                    "fn_ret_thunk_extern",
                                                    "harden-sls-ret",
                                                    "harden-sls-ijmp",
                                                    "zero-call-used-regs",
                                                    "patchable-function-entry",
                                                    "fentry-call",
                                                    "function-instrument"};

// What the ABIs have in common.
inline constexpr AddressHooks::Facts kCommonAddressFacts{
    .got = op::got, .thread_pointer = op::thread_pointer, .absolute = op::absolute};

constexpr LoweringHooks::Facts common_facts(std::span<const Reg> base_pointers) {
  return {
      .stack_pointer = reg::rsp,
      .base_pointers = base_pointers,
      .stack_align = 16,
      .current_address = op::current_address,
      .set_stack_pointer = op::set_stack_pointer,
      .exception_registers = {reg::rax, reg::rdx},
      .quad_suffix = "f128",
      .untracked = op::untracked,
      .guarded = op::guarded,
      .loops = {
          .index_scales = 15, .displaces_index = true, .most_variables = kLongMode ? 7 : 3, .float_select_cycles = 7}};
}

}  // namespace tessera::TESSERA_MODE
