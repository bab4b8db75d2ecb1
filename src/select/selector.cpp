// How rules get registers, slots and instructions.
#include "select/selector.h"

#include <algorithm>

#include "lower/hooks.h"

namespace tessera {

Selector::Selector(const Graph& nodes, const Placement& placement, MachineFunction& out)
    : Matcher(nodes, out.info),
      function(out),
      target_(info.target),
      placement_(placement),
      states_(nodes.arena, nodes.nodes.size()),
      blocks_(nodes.arena, nodes.blocks.size()),
      results_(info.arena),
      sequence_(info.arena),
      reversed_(info.arena) {
  function.vregs.reserve(nodes.schedule.size() + 16);
}

// Folding an addition keeps its operands alive. That pays if the sum is then never needed, and does little harm if
// the sum only adds a constant, unless it replaces its operand: around a loop, or as that one's only use.
bool Selector::cheap(NodeId id) const {
  const NodeState& state = states_[id];
  if (is_constant(graph[id].arg[1]))
    return !state.feeds_edge && (state.address_uses == uses(id) || uses(graph[id].arg[0]) != 1);
  if (state.address_uses != uses(id) && uses(id) != 1) return false;
  return placement_.flow[graph[id].block].loop == placement_.flow[block_].loop;
}

bool Selector::paired(NodeId id, Op other) const {
  constexpr u32 kReach = 3;
  const Nodes body = graph.body(block_);
  const u32 end = std::min<u32>(body.size(), position_ + kReach + 1);
  for (u32 i = position_ - std::min(position_, kReach); i < end; ++i) {
    const Node& node = graph[body[i]];
    if (node.op == other && node.arg[0] == graph[id].arg[0] && node.arg[1] == graph[id].arg[1]) return true;
  }
  return false;
}

bool Selector::may_fold_load(NodeId id, bool sole) const {
  const Node& load = graph[id];
  // Rules take one pointer to mean one place, which it does only within an address space.
  const Node& root = graph[root_.node];
  if (root.op == Op::Store && root.access().address_space != load.access().address_space) return false;
  if (load.has(kIsFloating)) return !stays_in_register(id);
  return (sole && !load.has(kHasEffect) && states_[id].epoch == states_[root_.node].epoch && info.optimise);
}

// Loads are scarcer than registers in a small loop. The first few of its vector constants are kept out of memory.
bool Selector::stays_in_register(NodeId constant) const {
  const BlockId loop = placement_.flow[block_].loop;
  return loop && states_[constant].kept_in == loop;
}

void Selector::choose_kept_constants(BlockId loop) {
  if (graph[loop].edges.size() != 2 || (graph[loop].edges[0].to != loop && graph[loop].edges[1].to != loop)) return;
  const auto is_call = [&](NodeId id) { return graph[id].op == Op::Call; };
  if (std::ranges::any_of(graph.body(loop), is_call)) return;
  size_t taken = std::ranges::count_if(graph[loop].phis, [&](NodeId phi) { return graph[phi].type.is_vector(); });
  for (const NodeId id : graph.body(loop)) {
    for (const NodeId operand : graph.args(id)) {
      const Node& node = graph[operand];
      if (node.op != Op::Load || !node.has(kIsFloating) || !node.type.is_vector() || states_[operand].kept_in == loop)
        continue;
      if (8 * ++taken > 5 * target_[class_of(operand)].registers.size()) return;
      states_[operand].kept_in = loop;
    }
  }
}

bool Selector::aligned(NodeId id, u64 bytes, bool is_three_address) const {
  if (is_three_address && has(target_.three_address_needs)) return true;
  return (graph[id].op == Op::Address ? symbol_align(graph[id].symbol()) : graph[id].access().align()) >= bytes;
}

// Whoever defines a variable gives it at least the alignment that is stated, or else that of its type.
u64 Selector::symbol_align(SymbolRef symbol) const {
  const Module& module = info.module;
  if (!module.is_global(symbol.id)) return common_align(info.local(symbol.id).align, symbol.offset);
  const Global& global = module[symbol.id];
  if (global.kind != Global::Kind::Variable) return 1;
  const u32 align = global.align != 0 ? global.align : global.defined ? module.align_of(global.type) : 1;
  return common_align(align, symbol.offset);
}

VReg Selector::new_value(RegClassId reg_class, unsigned bytes) {
  return function.vregs.add({reg_class, static_cast<u8>(std::max(bytes, least_value_bytes_))});
}

VReg Selector::value(NodeId id, bool may_hoist) {
  NodeState& state = states_[id];
  if (!graph[id].has(kIsFloating)) {
    if (state.place == ~0U) state.place = new_value_for(id).index;
    return VReg(state.place);
  }
  if (graph[id].op >= Op::FirstTarget && graph[id].op == target_.lowering->addresses.facts.global_base) {
    if (!base_) base_ = new_value_for(base_node_ = id);
    return base_;
  }
  const BlockId outside = may_hoist && graph[id].op != Op::Undef ? hoisting_place() : block_;
  if (outside == block_) {
    const VReg fresh = new_value_for(id);
    materialise(id, fresh);
    return fresh;
  }
  if (state.hoisted_to != outside) {
    state.hoisted_to = outside;
    state.place = new_value_for(id).index;
    const Hoisted*& list = blocks_[outside].hoisted;
    list = info.arena.array<Hoisted>(1, {id, VReg(state.place), list}).data();
  }
  return VReg(state.place);
}

// The least frequent of the current block and those that lead into the loops around it.
BlockId Selector::hoisting_place() const {
  constexpr unsigned kMostLoops = 4;
  const Flow& flow = placement_.flow;
  BlockId best = block_, loop = info.optimise ? flow[block_].loop : BlockId();
  for (unsigned depth = 0; loop && depth < kMostLoops; ++depth, loop = flow[loop].outer_loop) {
    const BlockId before = flow[loop].dominator;
    if (flow[before].frequency * 2 < flow[best].frequency) best = before;
  }
  return best;
}

void Selector::materialise(NodeId id, VReg into) {
  if (graph[id].op != Op::Undef) return apply_rules(id, into);
  if (into) append(function.make(kUndefined, {Operand::def(into)}));
}

void Selector::apply_rules(NodeId id, VReg into) {
  const Node& node = graph[id];
  const bool is_access = node.op >= Op::Load && node.op <= Op::AtomicStore;
  const Root outer = root_;
  const bool is_invariant = node.has(kIsFloating) || (node.op == Op::Load && node.access().invariant);
  root_.node = id;
  root_.value = into;
  root_.inst_flags = is_invariant ? Inst::kInvariant : 0;
  if (is_access && !node.access().is_simple()) root_.inst_flags = Inst::kOrdered;
  if (is_access && node.access().align() >= target_.pointer.store_bytes()) root_.inst_flags |= Inst::kAligned;
  if (!target_.select(*this, id)) {
    const auto number = static_cast<unsigned>(node.op), first = static_cast<unsigned>(Op::FirstTarget);
    unsupported("cannot select {} of type {} for this CPU",
                number < first ? kOpNames[number] : target_.ops[number - first].name,
                to_string(node.type.is_void() && node.count != 0 ? graph[first_operand(id)].type : node.type));
  }
  root_ = outer;
}

VReg Selector::constrained(VReg value, RegClassId reg_class) {
  VRegInfo& held = function.vregs[value];
  if (held.reg_class == reg_class) return value;
  const RegClassId common = target_[held.reg_class].overlaps[index_of(reg_class)];
  if (common != RegClassId::None) {
    held.reg_class = common;
    return value;
  }
  const VReg moved = new_value(reg_class, held.bytes);
  append(function.make(kCopy, {Operand::def(moved), Operand::use(value)}));
  return moved;
}

Operand* Selector::emit_with(u32 opcode_and_rule, const Operand* inputs) {
  const Opcode opcode = opcode_and_rule;
  const std::span<const OperandInfo> described = target_.insts[opcode].operands;
  auto* const operands = info.arena.uninitialised<Operand>(described.size());
  Operand* next = operands;
  for (const OperandInfo& wanted : described) {
    Operand& operand = *next++;
    if ((wanted.role & Operand::kDef) != 0) {
      operand = {Operand::Kind::Virtual, wanted.role, wanted.fixed, 0, new_value(wanted.reg_class, wanted.bytes).index};
      continue;
    }
    operand = *inputs++;
    if (operand.kind != Operand::Kind::Node && !operand.is_virtual()) continue;
    // A value that is overwritten or moved to a fixed register costs an instruction at each use anyway.
    const bool stays = wanted.fixed == Reg::None && wanted.role == Operand::kUse;
    VReg input = operand.is_virtual() ? operand.vreg() : value(NodeId(operand.index), stays);
    if (wanted.fixed == Reg::None && operand.part() == 0) input = constrained(input, wanted.reg_class);
    operand = {Operand::Kind::Virtual, wanted.role, wanted.fixed, wanted.tied_to, input.index, operand.imm};
  }
  append({.opcode = opcode, .flags = root_.inst_flags, .count = static_cast<u8>(described.size()), .data = operands});
  if (gives_reasons_)
    sequence_.back().origin =
        info.debug->add(Reason{.root = root_.node, .rule = u16(opcode_and_rule >> 16), .opcode = opcode});
  return operands;
}

void Selector::define(Operand& def) {
  if (!root_.value) return;
  VRegInfo& wanted = function.vregs[root_.value];
  const RegClassId common = target_[wanted.reg_class].overlaps[index_of(function.vregs[def.vreg()].reg_class)];
  if (common == RegClassId::None) return alias(def);
  wanted.reg_class = common;
  if (def.index + 1 == function.vregs.size()) function.vregs.pop_back();
  def.index = root_.value.index;
}

void Selector::alias(const Operand& value) {
  if (!root_.value) return;
  Operand source = value;
  if (value.kind == Operand::Kind::Node) source = Operand::use(this->value(NodeId(value.index)));
  if (value.is_virtual()) source = Operand::use(value.vreg());
  append(function.make(kCopy, {Operand::def(root_.value), rule::part(source, value.part())}));
}

Operand Selector::scratch(i64 bytes) {
  const u32 align = std::min<u64>(std::bit_ceil<u64>(bytes), 16);
  return Operand::slot(info.slots.add({.align = align, .size = static_cast<u64>(bytes)}));
}

std::span<const Operand> Selector::memory_of(const Operand& slot) const {
  return target_.machine->slot_address(function, SlotId(slot.index));
}

SlotId Selector::new_slot_for(NodeId id) { return SlotId(scratch(std::bit_ceil(graph[id].type.store_bytes())).index); }

SlotId Selector::slot_of(NodeId id) {
  if (states_[id].place == ~0U) states_[id].place = new_slot_for(id).index;
  states_[id].is_read = true;
  if (graph[id].has(kIsFloating) && id != root_.node) materialise(id, VReg());
  return SlotId(states_[id].place);
}

// A phi in a slot has a second one, just after. Edges write that if one of them would overwrite what is still needed.
SlotId Selector::arrival_slot(NodeId phi) {
  return SlotId(states_[phi].place + (blocks_[graph[phi].block].has_arrival_slots ? 1 : 0));
}

VReg Selector::result_value(NodeId call, unsigned number) {
  for (const NodeId result : results_)
    if (graph[result].arg[0] == call && graph[result].imm == number) return VReg(states_[result].place);
  return {};
}

}  // namespace tessera
