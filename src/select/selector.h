// The engine under the generated rules.
//
// Blocks and their nodes are visited backwards, so every use comes before its definition. A pure node is selected
// only if some instruction has asked for its register; one that all its users folded is never reached. A floating
// node is selected afresh for each use, or once before the loop that needs it.
#pragma once

#include <algorithm>

#include "machine/rule_functions.h"
#include "machine/target.h"
#include "place/place.h"

namespace tessera {

class Selector : public rule::Matcher {
 public:
  Selector(const Graph& nodes, const Placement& placement, MachineFunction& out);
  void run();

  // Questions.
  i64 uses(NodeId id) const { return placement_.uses[id]; }
  bool one_use(NodeId id) const {
    return placement_.uses[id] == 1 && (graph[id].block == block_ || graph[id].has(kIsFloating));
  }
  bool cheap(NodeId id) const;
  bool paired(NodeId id, Op other) const;
  bool may_fold_load(NodeId id, bool sole) const;
  bool aligned(NodeId id, u64 bytes, bool is_three_address = false) const;
  bool is_test(NodeId id) const {
    const Op op = graph[id].op;
    return op >= Op::FirstTarget ? graph[id].type == kI1 : op >= Op::SAddOverflow && op <= Op::FUne;
  }
  bool carried(NodeId id) const { return graph[id].imm == static_cast<i64>(SelectHint::Carried); }
  bool non_temporal(NodeId id) const { return graph[id].access().non_temporal != 0; }
  bool in_loop(NodeId /*id*/) const { return placement_.flow[block_].loop_depth != 0 && !info.opt_size; }
  i64 ordering(NodeId id) const { return static_cast<i64>(graph[id].access().ordering); }
  NodeId first_operand(NodeId id) const { return graph.args(id)[0]; }
  NodeId callee(NodeId id) const { return first_operand(id); }

  // Emits an instruction, given its inputs, and returns all its operands. The rule's number is above the opcode's bits.
  template <class... Inputs>
  [[gnu::noinline]] Operand* emit(u32 opcode, Inputs... inputs) {
    alignas(Operand) std::byte room[kMostInputs * sizeof(Operand)];  // an array of operands would be cleared
    auto* const all = reinterpret_cast<Operand*>(room);
    [[maybe_unused]] Operand* next = all;
    (put(next, inputs), ...);
    return emit_with(opcode, sizeof...(inputs) != 0 ? all : nullptr);
  }
  // The node being selected is what this def of the last instruction gives, or is the same as another register.
  void define(Operand& def);
  void alias(const Operand& value);

  Operand scratch(i64 bytes);
  std::span<const Operand> memory_of(const Operand& slot) const;
  std::span<const Operand> memory_of(NodeId id) { return memory_of(Operand::slot(slot_of(id))); }
  std::span<const Operand> result_memory() { return memory_of(root_.node); }

  // For nodes whose operands no rule describes.
  VReg value(NodeId id, bool may_hoist = true);
  VReg new_value(RegClassId reg_class, unsigned bytes);
  VReg result_value(NodeId call, unsigned number);  // none if nothing uses it
  VReg constrained(VReg value, RegClassId reg_class);
  void append(const Inst& inst) { sequence_.push_back(inst); }

  MachineFunction& function;

 private:
  static constexpr size_t kMostInputs = 16;

  struct NodeState {
    u32 place = ~0U;  // its VReg or SlotId, once some user has asked for it
    u32 epoch = 0;    // two nodes with the same one have no effect and no block boundary between them
    u32 address_uses = 0;
    bool feeds_edge = false;
    bool is_read = false;  // of a value in a slot: by an instruction that has been selected
    BlockId kept_in;       // of a constant in the pool: the loop that has it in a register
    BlockId hoisted_to;    // of a floating node: the block whose end defines `place`
  };
  struct Root {
    NodeId node;
    VReg value;
    u8 inst_flags = 0;
  };
  struct Hoisted {
    NodeId node;
    VReg value;
    const Hoisted* next;
  };

  struct BlockState {
    const Hoisted* hoisted = nullptr;
    BlockId first_added;  // the blocks on its edges
    BlockId end_added;
    BlockId shared_entrance;  // the latest block that only brings it constants
    Nodes shared_arguments;
    bool has_arrival_slots = false;
  };

  static void put(Operand*& next, NodeId id) { *next++ = rule::node_operand(id); }
  static void put(Operand*& next, i64 number) { *next++ = Operand::immediate(number); }
  static void put(Operand*& next, const Operand& operand) { *next++ = operand; }
  static void put(Operand*& next, std::span<const Operand> parts) {
    for (const Operand& part : parts) *next++ = part;
  }
  Operand* emit_with(u32 opcode_and_rule, const Operand* inputs);

  u64 symbol_align(SymbolRef symbol) const;
  bool stays_in_register(NodeId constant) const;
  void choose_kept_constants(BlockId loop);
  void survey();
  void select_block(BlockId id);
  void select_node(NodeId id);
  void apply_rules(NodeId id, VReg into);
  void select_freeze(NodeId id);
  void select_received(NodeId id);
  void select_call(NodeId id);
  void select_instruction(NodeId id);
  const MemoryForm* folding_form(const IntrinsicForm& form, const IntrinsicOperand& input, NodeId argument) const;
  void select_terminator(NodeId id);
  void select_edges();
  bool needs_instruction(NodeId argument) const;
  bool has_twin(const Edge& edge) const;
  bool wants_own_block(const Edge& edge) const;
  MachineEdge select_edge(const Edge& edge);
  MachineEdge select_edge_in_block(const Edge& edge);
  void materialise(NodeId id, VReg into);
  BlockId hoisting_place() const;
  void select_block_start(BlockId id);
  void flush(NodeId from);
  void leave_trail(DebugTrail& trail) const;

  RegClassId class_of(NodeId id) const {
    const RegClassId legal = target_.class_of(graph[id].type, info.features);
    return legal != RegClassId::None ? legal : target_.pair_class;
  }
  bool lives_in_slot(NodeId id) const { return has_slot_class_ && target_[class_of(id)].registers.empty(); }
  VReg new_value_for(NodeId id) { return new_value(class_of(id), graph[id].type.store_bytes()); }
  SlotId new_slot_for(NodeId id);
  SlotId slot_of(NodeId id);
  SlotId arrival_slot(NodeId phi);
  bool may_overwrite_phis(const Edge& back) const;

  const Target& target_;
  // Narrower copies and spills would gain nothing.
  const unsigned least_value_bytes_ = target_.keeps_whole_registers ? target_.pointer.store_bytes() : 4;
  const bool has_slot_class_ =
      std::ranges::any_of(target_.classes, [](const RegClass& each) { return each.registers.empty(); });
  const bool gives_reasons_ = function.gives_reasons();
  const Placement& placement_;
  Table<NodeId, NodeState> states_;
  Table<BlockId, BlockState> blocks_;
  Vec<NodeId> results_;  // those of the call that comes next in the backward walk
  Vec<Inst> sequence_;   // for the node being selected, in order
  Vec<Inst> reversed_;   // for the rest of the block
  BlockId block_;
  u32 position_ = 0;  // of the node being selected, in its block
  Root root_;
  NodeId base_node_;  // see AddressHooks::Facts::global_base
  VReg base_;
};

// Selects an Op::InlineAsm node.
void select_inline_asm(Selector& selector, NodeId id);

}  // namespace tessera
