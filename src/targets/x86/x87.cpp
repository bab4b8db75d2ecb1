// Results and operands of inline assembly on the x87's stack, which is empty everywhere else that lowering can see.
#include <fmt/core.h>

#include <algorithm>

#include "targets/x86/lowering_hooks.h"

namespace tessera::TESSERA_MODE {
namespace {

void push(Lowering& lowering, NodeId value) { lowering.make(op::x87_push, kVoid, {value}); }
NodeId pop(Lowering& lowering) { return lowering.make(op::x87_pop, kF80, {}); }

// A conversion uses the stack too, so none may come between the pushes, or between the pops.
void push_results(Lowering& lowering, std::span<Parcel> results) {
  for (Parcel& parcel : results)
    if (parcel.reg == Reg::None) parcel.value = lowering.convert(Op::FpExt, kF80, parcel.value);
  for (size_t i = results.size(); i-- > 0;)
    if (results[i].reg == Reg::None) push(lowering, results[i].value);
}

void pop_results(Lowering& lowering, std::span<Parcel> results) {
  for (Parcel& parcel : results)
    if (parcel.reg == Reg::None) parcel.value = pop(lowering);
  for (Parcel& parcel : results)
    if (parcel.reg == Reg::None) parcel.value = lowering.convert(Op::FpTrunc, parcel.type, parcel.value);
}

constexpr unsigned kAnyDepth = 255;

unsigned count_of(std::span<const StackedOperand> operands, bool inputs) {
  return std::ranges::count(operands, inputs, &StackedOperand::is_input);
}

// The index of the input or the output at this depth; past the end if there is none.
size_t index_at(std::span<const StackedOperand> operands, bool input, unsigned depth) {
  const auto is_there = [&](const StackedOperand& each) { return each.is_input == input && each.depth == depth; };
  return std::ranges::find_if(operands, is_there) - operands.begin();
}

// Whether the inputs, or the outputs, lie one to a depth from the top down.
bool has_no_gap(std::span<const StackedOperand> operands, bool inputs) {
  for (unsigned depth = 0; depth < count_of(operands, inputs); ++depth)
    if (index_at(operands, inputs, depth) == operands.size()) return false;
  return true;
}

class X87Stack final : public RegisterStack {
 public:
  constexpr X87Stack() : RegisterStack(kF80) {}

  std::optional<unsigned> depth_named(std::string_view code) const override {
    if (code == "f") return kAnyDepth;
    if (code == "t" || code == "{st}") return 0;
    if (code == "u") return 1;
    if (code.size() == 7 && code.starts_with("{st(") && code[4] >= '0' && code[4] <= '7') return code[4] - '0';
    return std::nullopt;
  }

  bool can_hold(Type type) const override { return type.is_float() && !type.is_vector() && type != kF128; }

  // The statement pops the inputs that are tied or clobbered, and leaves the others under its outputs.
  bool arrange(std::span<StackedOperand> operands, std::span<const std::string_view> clobbers) const override {
    unsigned free_depth = 0;
    for (const StackedOperand& each : operands)
      if (each.is_input && each.depth != kAnyDepth) free_depth = std::max(free_depth, each.depth + 1);
    for (StackedOperand& each : operands) {
      if (!each.is_input) continue;
      if (each.depth == kAnyDepth) each.depth = free_depth++;
      const auto names_it = [&](std::string_view code) { return depth_named(code) == each.depth; };
      each.is_popped = each.is_popped || std::ranges::any_of(clobbers, names_it);
    }
    return has_no_gap(operands, true) && has_no_gap(operands, false);
  }

  std::string name(unsigned depth, bool intel_dialect) const override {
    const std::string_view prefix = intel_dialect ? "" : "%";
    return depth == 0 ? fmt::format("{}st", prefix) : fmt::format("{}st({})", prefix, depth);
  }

  void push_inputs(Lowering& lowering, std::span<const StackedOperand> operands) const override {
    for (unsigned depth = count_of(operands, true); depth-- > 0;)
      push(lowering, operands[index_at(operands, true, depth)].value);
  }

  void pop_outputs(Lowering& lowering, std::span<StackedOperand> operands) const override {
    for (unsigned depth = 0; depth < count_of(operands, false); ++depth)
      operands[index_at(operands, false, depth)].value = pop(lowering);
    for (const StackedOperand& each : operands)
      if (each.is_input && !each.is_popped) pop(lowering);
  }
};

}  // namespace

const ResultStack kX87Results{kFloatParcel | kExtendedParcel, 2, push_results, pop_results};
extern const ResultStack kX87FloatResults{kFloatParcel, 2, push_results, pop_results};

const RegisterStack& x87_stack() {
  static constexpr X87Stack kStack;
  return kStack;
}

}  // namespace tessera::TESSERA_MODE
