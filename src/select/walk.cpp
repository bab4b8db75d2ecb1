// The backward walk, and the nodes that rules do not describe in full: calls, terminators and block parameters.
#include <algorithm>

#include "select/select.h"
#include "select/selector.h"

namespace tessera {

void select_instructions(const Graph& graph, const Placement& placement, MachineFunction& function) {
  Selector(graph, placement, function).run();
  if (function.info.frame().needs_base_pointer()) choose_base_pointer(function);
}

void Selector::run() {
  const Flow& flow = placement_.flow;
  function.blocks.reserve(graph.blocks.size() * 3 / 2);
  function.blocks.resize(graph.blocks.size(), MachineBlock(info.arena));
  for (const BlockLabel& label : info.labels) function.blocks[label.block].address_taken = true;
  for (const LocalSymbol& local : info.locals)
    if (local.kind == LocalSymbol::Kind::Label) function.blocks[local.block].address_taken = true;
  survey();
  for (size_t i = flow.order.size(); i-- > 0;) select_block(flow.order[i]);
  function.order.reserve(function.blocks.size());
  for (const BlockId id : flow.order) {
    function.order.push_back(id);
    for (BlockId added = blocks_[id].first_added; added < blocks_[id].end_added; ++added.index)
      function.order.push_back(added);
  }
  for (ExtendedValue& each : info.extended) each.value = VReg(states_[each.node].place);
  if (info.debug != nullptr && (info.debug->follows_values || gives_reasons_)) leave_trail(*info.debug);
}

void Selector::leave_trail(DebugTrail& trail) const {
  trail.values.resize(graph.nodes.size());
  if (gives_reasons_) trail.values_in_slots.resize(graph.nodes.size());
  for (NodeId id(0); id.index < graph.nodes.size(); ++id.index) {
    const Node& node = graph[id];
    if (states_[id].place == ~0U || node.has(kIsFloating)) continue;
    if (lives_in_slot(id)) {
      if (gives_reasons_) trail.values_in_slots[id] = SlotId(states_[id].place);
      continue;
    }
    trail.values[id] = VReg(states_[id].place);
    if (gives_reasons_) continue;
    // What was folded into its extension is still there, in the low bits.
    const bool extends = (node.op == Op::ZExt || node.op == Op::SExt) && !node.type.is_vector();
    if (extends && !trail.values[node.arg[0]] && graph[node.arg[0]].op == Op::Load)
      trail.values[node.arg[0]] = trail.values[id];
  }
}

// Gives phis their places, and notes what the questions about folding need.
void Selector::survey() {
  u32 epoch = 0;
  for (const BlockId id : placement_.flow.order) {
    Vec<VReg> parameters(info.arena);
    for (const NodeId phi : graph[id].phis) {
      if (lives_in_slot(phi)) {
        states_[phi].place = new_slot_for(phi).index;
        new_slot_for(phi);
      } else {
        parameters.push_back(value(phi));
      }
    }
    function.blocks[id].params = parameters;
    if (!info.optimise) continue;
    for (const NodeId each : graph.body(id)) {
      const Node& node = graph[each];
      states_[each].epoch = epoch;
      epoch += node.has(kHasEffect) ? 1 : 0;
      const bool is_hint = node.op >= Op::FirstTarget && node.type.is_void() && node.count == 2;  // such as a prefetch
      if (node.op == Op::Load || ((node.op == Op::Add || is_hint) && is_constant(node.arg[1])))
        ++states_[node.arg[0]].address_uses;
      if (node.op == Op::Store) ++states_[node.arg[1]].address_uses;
    }
    for (const Edge& edge : graph[id].edges)
      for (const NodeId argument : edge.args) states_[argument].feeds_edge = true;
  }
}

void Selector::flush(NodeId from) {
  if (gives_reasons_) {
    for (Inst& inst : sequence_) {
      if (inst.origin == 0) inst.origin = info.debug->add(Reason{.root = from});
      info.debug->reasons[inst.origin].user = from;
    }
  } else if (info.debug != nullptr && from) {
    const Graph& source = info.debug->source;
    const u32 origin = info.debug->origins[from];
    const BlockId home = origin != 0 ? source[source.schedule[origin - 1]].block : BlockId();
    // What has left a loop would show a line that has not been reached.
    const bool is_hoisted =
        info.optimise && home && home != block_ && placement_.flow.dominators.dominates(block_, home);
    for (Inst& inst : sequence_) inst.origin = is_hoisted ? 0 : origin;
  }
  reversed_.append_reversed(sequence_);
  sequence_.clear();
}

void Selector::select_block(BlockId id) {
  block_ = id;
  if (placement_.flow[id].loop == id && info.optimise && !info.opt_size) choose_kept_constants(id);
  const Nodes body = graph.body(id);
  position_ = body.size() - 1;
  // An invoke, or inline assembly with labels, must come right before the jump, so the edges' arguments go before it.
  const auto has_exits = [&](NodeId each) { return graph[each].op == Op::InlineAsm || graph[each].op == Op::Call; };
  const bool may_leave_early =
      graph[body.back()].op == Op::Continue && graph[id].edges.size() > 1 && std::ranges::any_of(body, has_exits);
  if (!may_leave_early) select_edges();
  select_terminator(body.back());
  flush(body.back());
  for (bool edges_done = !may_leave_early; position_-- > 0;) {
    if (!edges_done && has_exits(body[position_])) {
      select_edges();
      edges_done = true;
    }
    select_node(body[position_]);
    if (!sequence_.empty()) flush(body[position_]);
  }
  select_block_start(id);
  flush({});

  MachineBlock& block = function.blocks[id];
  block.frequency = placement_.flow[id].frequency;
  block.loop_depth = placement_.flow[id].loop_depth;
  block.insts.append_reversed(reversed_);
  reversed_.clear();
}

void Selector::select_node(NodeId id) {
  const Node& node = graph[id];
  const bool is_wanted = states_[id].place != ~0U;
  switch (node.op) {
    case Op::Argument:
    case Op::Result:
      if (is_wanted) results_.push_back(id);
      return;
    case Op::Freeze:
      if (is_wanted) select_freeze(id);
      return;
    case Op::Received:
      if (is_wanted) select_received(id);
      return;
    case Op::Call: return select_call(id);
    case Op::Instruction:
    case Op::ReadingInstruction:
    case Op::ActingInstruction:
      if (is_wanted || !results_.empty() || node.has(kHasEffect)) select_instruction(id);
      return results_.clear();
    case Op::InlineAsm: select_inline_asm(*this, id); return results_.clear();
    default:
      if (is_wanted) return apply_rules(id, lives_in_slot(id) ? VReg() : VReg(states_[id].place));
      if (node.has(kHasEffect)) apply_rules(id, VReg());
  }
}

void Selector::select_freeze(NodeId id) {
  Operand source = Operand::use(value(graph[id].arg[0]));
  source.role = Operand::kTied;
  append(function.make(kFreeze, {Operand::def(value(id)), source}));
}

// The invoke's own value must stay in its register, so it ends at once. A copy from a fixed register is never dropped.
void Selector::select_received(NodeId id) {
  const Node& result = graph[graph[id].arg[0]];
  const Reg reg = info.sites[graph[result.arg[0]].imm].defs[result.imm];
  append(function.make(kCopy, {Operand::def(value(id)), Operand::use(value(graph[id].arg[0]), reg)}));
}

// Also selects tail calls and returns.
void Selector::select_call(NodeId id) {
  const Node& node = graph[id];
  const CallSite& site = info.sites[node.imm];
  const Nodes arguments = graph.args(node).last(site.uses.size());
  const std::span<VReg> values = info.arena.array<VReg>(arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) values[i] = value(arguments[i], false);
  apply_rules(id, VReg());

  Inst& inst = sequence_.back();
  auto* operands = info.arena.uninitialised<Operand>(inst.count + site.uses.size() + site.defs.size());
  inst.data = std::copy_n(inst.data, inst.count, operands) - inst.count;
  inst.site = node.imm + 1;
  for (size_t i = 0; i < values.size(); ++i) inst[inst.count++] = Operand::use(values[i], site.uses[i]);
  if (node.op != Op::Call) return;
  for (size_t i = 0; i < site.defs.size(); ++i)
    if (const VReg result = result_value(id, i)) inst[inst.count++] = Operand::def(result, site.defs[i]);
  results_.clear();
}

void Selector::select_terminator(NodeId id) {
  const Op op = graph[id].op;
  if (op == Op::Return || op == Op::TailCall) return select_call(id);
  if (op == Op::Branch || op == Op::JumpTable || op == Op::IndirectJump) apply_rules(id, VReg());
  if (op == Op::Branch || op == Op::Jump || op == Op::Continue)
    append(function.make(kJump, {Operand::edge(op == Op::Branch ? 1 : 0)}));
}

void Selector::select_block_start(BlockId id) {
  if (id == BlockId(0)) {
    Vec<Operand> arguments(info.arena);
    while (!results_.empty()) {
      const NodeId argument = results_.pop_back();
      arguments.push_back(Operand::def(value(argument), static_cast<Reg>(graph[argument].imm)));
    }
    append(function.make(kEntry, arguments));
    if (base_) materialise(base_node_, base_);
  }
  if (!blocks_[id].has_arrival_slots) return;
  for (const NodeId phi : graph[id].phis)
    if (lives_in_slot(phi)) target_.machine->copy_slot(function, sequence_, slot_of(phi), arrival_slot(phi));
}

}  // namespace tessera
