#include "machine/inline_asm.h"

#include "lower/hooks.h"
#include "select/selector.h"

namespace tessera {
namespace {

// The parts of an address. It takes one register at most, since a statement may leave few.
std::span<Operand> select_memory(Selector& selector, NodeId address, u16 space) {
  const FunctionInfo& info = selector.function.info;
  const AsmHooks::Facts& facts = info.target.lowering->assembly.facts;
  const std::span<Operand> parts = info.arena.copy(info.target.machine->slot_address(selector.function, SlotId(0)));
  const auto is_node = [](const Operand& part) { return part.kind == Operand::Kind::Node; };
  const bool matches = facts.match_address != nullptr;
  if (matches) facts.match_address(selector, address, space, parts.data());
  if (!matches || std::ranges::count_if(parts, is_node) > 1) {
    const Operand segment = parts.back();
    std::ranges::copy(info.target.machine->slot_address(selector.function, SlotId(0)), parts.begin());
    parts[0] = rule::node_operand(address);
    parts.back() = segment;
  }
  for (Operand& part : parts) {
    if (!is_node(part)) continue;
    const VReg value = selector.value(NodeId(part.index), false);
    const bool takes_any = facts.address_class == RegClassId::None;
    part = Operand::use(takes_any ? value : selector.constrained(value, facts.address_class));
  }
  return parts;
}

}  // namespace

void select_inline_asm(Selector& selector, NodeId id) {
  MachineFunction& function = selector.function;
  const i64 number = selector.graph[id].imm;
  const Nodes arguments = selector.graph.args(id);
  const AsmStatement& statement = *function.info.statements[number];
  Vec<Operand> operands(function.info.arena, {Operand::immediate(number)});

  const auto in_class = [&](VReg value, const AsmOperand& operand) {
    return operand.fixed == Reg::None ? selector.constrained(value, operand.reg_class) : value;
  };
  for (AsmOperand& operand : statement.operands) {
    operand.first = operands.size();
    if (operand.kind == AsmOperand::Kind::Output) {
      const VReg wanted = selector.result_value(id, operand.result);
      const VReg value = wanted ? wanted : selector.new_value(operand.reg_class, operand.type.store_bytes());
      TESSERA_CHECK(in_class(value, operand) == value);
      operands.push_back(Operand::def(value, operand.fixed));
      if (operand.early_clobber) operands.back().role |= Operand::kEarly;
    } else if (operand.kind == AsmOperand::Kind::Input) {
      const VReg value = selector.value(arguments[operand.argument], false);
      operands.push_back(Operand::use(in_class(value, operand), operand.fixed));
      if (operand.tied_to != AsmOperand::kUntied) {
        operands.back().role = Operand::kTied;
        operands.back().variant = statement.operands[operand.tied_to].first;
      }
    } else if (operand.kind == AsmOperand::Kind::Memory) {
      operands.append(select_memory(selector, arguments[operand.argument], operand.address_space));
    } else {
      operands.push_back(operand.constant);
    }
    operand.count = operands.size() - operand.first;
  }
  selector.append(function.make(kInlineAsm, operands));
}

}  // namespace tessera
