#include "machine/inline_asm.h"

#include "lower/hooks.h"
#include "select/selector.h"

namespace tessera {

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
      const NodeId address = arguments[operand.argument];
      const Node& node = selector.graph[address];
      const LoweringHooks::Facts& facts = function.info.target.lowering->facts;
      const bool is_slot = node.op == Op::Slot && !facts.asm_addresses_in_registers;
      Operand base =
          is_slot ? Operand::slot(node.slot().id, node.slot().offset) : Operand::use(selector.value(address, false));
      if (!is_slot && facts.asm_address_class != RegClassId::None)
        base = Operand::use(selector.constrained(base.vreg(), facts.asm_address_class));
      operands.append(function.info.target.machine->slot_address(function, SlotId(0)));
      operands[operand.first] = base;
    } else {
      operands.push_back(operand.constant);
    }
    operand.count = operands.size() - operand.first;
  }
  selector.append(function.make(kInlineAsm, operands));
}

}  // namespace tessera
