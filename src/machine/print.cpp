#include "machine/print.h"

#include <fmt/core.h>

#include "machine/target.h"

namespace tessera {
namespace {

std::string symbol_name(const FunctionInfo& info, SymbolId id) {
  const std::string_view name = info.module.is_global(id) ? info.module[id].name : info.local(id).name;
  return name.empty() ? fmt::format("@{}", id.index) : fmt::format("@{}", name);
}

std::string print_operand(const FunctionInfo& info, const Operand& operand) {
  const std::string offset = operand.imm == 0 ? "" : fmt::format("{:+}", operand.imm);
  const std::string_view reg = operand.reg == Reg::None ? "" : info.target[operand.reg].name;
  switch (operand.kind) {
    case Operand::Kind::Virtual: return fmt::format("v{}{}{}", operand.index, reg.empty() ? "" : ":", reg);
    case Operand::Kind::Physical: return std::string(reg);
    case Operand::Kind::Imm: return std::to_string(operand.imm);
    case Operand::Kind::Symbol: return symbol_name(info, SymbolId(operand.index)) + offset;
    case Operand::Kind::Slot: return fmt::format("slot{}{}", operand.index, offset);
    case Operand::Kind::Edge: return fmt::format("edge{}", operand.index);
    default: return "_";
  }
}

std::string print_values(std::span<const VReg> values) {
  std::string text;
  for (const VReg value : values) text += (text.empty() ? "(" : ", ") + (value ? fmt::format("v{}", value.index) : "_");
  return text.empty() ? text : text + ")";
}

}  // namespace

std::string print_inst(const MachineFunction& function, const Inst& inst) {
  std::string defs, uses;
  for (const Operand& operand : inst.operands()) {
    std::string& list = operand.is_def() ? defs : uses;
    list += (list.empty() ? "" : ", ") + print_operand(function.info, operand);
  }
  return fmt::format("{}{}{} {}", defs, defs.empty() ? "" : " = ", function.info.target.inst_name(inst.opcode), uses);
}

std::string print_machine(const MachineFunction& function, const std::function<void(const Inst&, size_t)>& observe) {
  std::string text = symbol_name(function.info, function.info.symbol) + ":\n";
  for (const BlockId id : function.order) {
    const MachineBlock& block = function.blocks[id];
    text += fmt::format("b{}{}:  ; frequency {:.3g}\n", id.index, print_values(block.params), block.frequency);
    for (const Inst& inst : block.insts) {
      if (inst.opcode == kNop) continue;
      if (observe) observe(inst, text.size());
      text += "  " + print_inst(function, inst) + "\n";
    }
    for (const MachineEdge& edge : block.edges)
      text += fmt::format("  -> b{}{}\n", edge.to.index, print_values(edge.args));
  }
  return text;
}

}  // namespace tessera
