// Selects the instructions that intrinsics stand for, which no rule describes.
#include <algorithm>
#include <utility>

#include "select/selector.h"

namespace tessera {

const MemoryForm* Selector::folding_form(const IntrinsicForm& form, const IntrinsicOperand& input,
                                         NodeId argument) const {
  const Node& load = graph[argument];
  if (load.op != Op::Load || !may_fold_load(argument, one_use(argument))) return nullptr;
  const InstInfo& described = target_.insts[form.opcode];
  for (const MemoryForm& memory : described.memory_forms)
    if (memory.operand == input.place && described.operands[input.place].role == Operand::kUse &&
        memory.bytes == load.type.store_bytes() && aligned(argument, target_.needed_align(memory, info.features)))
      return &memory;
  return nullptr;
}

void Selector::select_instruction(NodeId id) {
  const IntrinsicForm& form = target_.intrinsics[graph[id].imm];
  const Root outer = std::exchange(root_, {id, VReg()});
  Opcode opcode = form.opcode;
  Operand inputs[kMostInputs];
  Operand* next = inputs;
  unsigned folded_place = ~0U;
  for (size_t i = 0; i < form.inputs.size(); ++i) {
    const IntrinsicOperand& input = form.inputs[i];
    const NodeId argument = graph.args(id)[i];
    const bool may_fold = input.kind == IntrinsicOperand::Kind::Register && opcode == form.opcode;
    if (const MemoryForm* memory = may_fold ? folding_form(form, input, argument) : nullptr) {
      form.match_address(*this, graph[argument].arg[0], graph[argument].access().address_space, next);
      next += form.address_parts;
      opcode = memory->opcode;
      folded_place = input.place;
    } else if (input.kind == IntrinsicOperand::Kind::Address) {
      form.match_address(*this, argument, 0, next);
      next += form.address_parts;
    } else {
      *next++ = input.kind == IntrinsicOperand::Kind::Number ? Operand::immediate(graph[argument].imm)
                                                             : rule::node_operand(argument);
    }
  }
  Operand* operands = emit_with(opcode, inputs);
  for (size_t i = form.results.size(); i-- > 0;) {
    const unsigned place = form.results[i].place;
    root_.value = form.results.size() == 1 ? VReg(states_[id].place) : result_value(id, i);
    define(operands[place + (place > folded_place ? form.address_parts - 1 : 0)]);
  }
  root_ = outer;
}

}  // namespace tessera
