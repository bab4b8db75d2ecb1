#include "explain/reasons.h"

#include <utility>

#include "machine/tiles.h"

namespace tessera::explain {
namespace {

constexpr const char* kSpillNote = "The register allocator keeps a value in the frame: the one that is lit.";
constexpr const char* kCopyNote = "The register allocator moves a value: the one that is lit.";
constexpr const char* kFrameNote = "Part of the frame's own code, such as the prologue or an epilogue.";

void follow_note(std::span<const Effect> effects, std::map<Place, VReg>& contents) {
  for (const Effect& effect : effects) {
    if (effect.kind == Effect::Kind::Define) contents[effect.to] = effect.value;
    if (effect.kind == Effect::Kind::Copy) contents[effect.to] = contents[effect.from];
  }
}

}  // namespace

void Reasons::link_tiles(const MachineFunction& function) {
  const Vec<Tile> tiles = find_tiles(function);
  for (const Tile& tile : tiles) by_node_[tile.root.index].tiles = {tile.root};
  for (const Tile& tile : tiles) {
    Links whole{sources_.of(trail_.lowered, tile.root), {tile.root}}, of_nodes{.tiles = {tile.root}};
    for (const NodeId id : tile.covered) add_new(whole.values, sources_.of(trail_.lowered, id));
    for (const Inst& inst : tile.insts) {
      if (trail_.reasons[inst.origin].root != tile.root) continue;
      add_new(of_nodes.causes, by_reason_[inst.origin].causes);
      by_reason_[inst.origin].add(whole);
    }
    by_node_[tile.root.index].add(of_nodes);
    for (const NodeId id : tile.covered) by_node_[id.index].add(of_nodes);
  }
}

// A constant or an address belongs to all that read it, wherever it is made.
void Reasons::link_constants(const MachineFunction& function) {
  std::vector<Links> readers(function.vregs.size());
  for (size_t at = function.order.size(); at-- > 0;) {
    const MachineBlock& block = function.blocks[function.order[at]];
    for (const MachineEdge& edge : block.edges)
      for (size_t i = 0; i < edge.args.size(); ++i)
        if (edge.args[i]) readers[edge.args[i].index].add(of(function.blocks[edge.to].params[i]));
    for (size_t i = block.insts.size(); i-- > 0;) {
      const Inst& inst = block.insts[i];
      const Reason& reason = trail_.reasons[inst.origin];
      Links& links = by_reason_[inst.origin];
      const bool is_constant = reason.root && trail_.lowered[reason.root].has(kIsFloating);
      for (const Operand& operand : inst.operands())
        if (is_constant && operand.is_virtual() && operand.is_def()) links.add(readers[operand.index]);
      if (is_constant && links.tiles.empty() && reason.user)
        links.add({sources_.of(trail_.lowered, reason.user), {reason.user}});
      for (const Operand& operand : inst.operands()) {
        if (!operand.is_virtual()) continue;
        Links& linked = operand.is_def() ? by_value_[operand.index] : readers[operand.index];
        if (!operand.is_def() || linked.tiles.empty()) linked.add({links.values, links.tiles});
      }
    }
  }
}

void Reasons::note_selection(const MachineFunction& function) {
  const Graph& graph = trail_.lowered;
  by_reason_.resize(trail_.reasons.size());
  by_node_.resize(graph.nodes.size());
  by_value_.resize(function.vregs.size());
  for (u32 i = 0; i < by_reason_.size(); ++i)
    if (const Reason& reason = trail_.reasons[i]; reason.rule != 0)
      by_reason_[i].causes = {{reason.rule, reason.opcode}};
  link_tiles(function);
  for (NodeId id(0); id.index < graph.nodes.size(); ++id.index) {
    if (!trail_.values[id]) continue;
    const NodeId maker = graph[id].op == Op::Result ? graph[id].arg[0] : id;
    add_new(by_node_[id.index].tiles, {maker});
    by_value_[trail_.values[id].index] = {sources_.of(graph, id), {maker}};
  }
  link_constants(function);
}

void Reasons::note_virtual_code(const MachineFunction& function) {
  own_slots_ = function.info.slots.size();
  for (const Inst& inst : function.blocks[function.order[0]].insts)
    if (inst.opcode == kEntry)
      for (const Operand& argument : inst.operands()) on_entry_[place_of(argument.reg)] = argument.vreg();
}

void Reasons::add(Inst& inst, Links links) {
  const u32 reason = trail_.add(Reason{});
  by_reason_.resize(reason);
  by_reason_.push_back(std::move(links));
  inst.origin = trail_.join_reasons(inst.origin, reason);
}

// An instruction that makes a value, for the first time or again, has its own reason to lead to that.
void Reasons::explain_move(Inst& inst, Contents& contents) {
  const auto is_spilled = [&](const Operand& each) {
    return each.kind == Operand::Kind::Slot && each.index >= own_slots_;
  };
  const auto slot = std::ranges::find_if(inst.operands(), is_spilled);
  const bool is_spill = slot != inst.operands().end();
  const std::span<const Effect> effects = trail_[inst.note];
  const bool is_move = !effects.empty() && effects.front().kind == Effect::Kind::Copy;
  if (!is_spill && (!is_move || inst.origin != 0)) return;
  Links links;
  if (is_move)
    links = of(contents[effects.front().from]);
  else if (const Place used = place_of(SlotId(slot->index)); std::ranges::count(effects, used, &Effect::to) == 0)
    links = of(contents[used]);
  links.note = is_spill ? kSpillNote : kCopyNote;
  links.is_spill = is_spill;
  add(inst, std::move(links));
}

// Any one path to an instruction shows which value it moves.
void Reasons::note_allocation(MachineFunction& function) {
  std::vector<bool> is_reached(function.blocks.size());
  std::vector<std::pair<BlockId, Contents>> pending = {{function.order[0], on_entry_}};
  while (!pending.empty()) {
    auto [id, contents] = std::move(pending.back());
    pending.pop_back();
    MachineBlock& block = function.blocks[id];
    follow_note(trail_[block.note], contents);
    for (Inst& inst : block.insts) {
      explain_move(inst, contents);
      follow_note(trail_[inst.note], contents);
      if (inst.origin == 0) add(inst, {});  // so that only the frame's code has none
    }
    for (const MachineEdge& edge : block.edges) {
      if (!is_reached[edge.to.index]) pending.emplace_back(edge.to, contents);
      is_reached[edge.to.index] = true;
    }
  }
}

// For a debugger's sake, an epilogue starts with the origin of its return.
void Reasons::note_frame(MachineFunction& function) {
  for (const BlockId id : function.order) {
    for (Inst& inst : function.blocks[id].insts) {
      if (std::ranges::count(trail_[inst.note], Effect::Kind::LeaveFrame, &Effect::kind) != 0) inst.origin = 0;
      if (inst.origin == 0) add(inst, {.note = kFrameNote});
    }
  }
}

Links Reasons::of(const Inst& inst) const {
  std::vector<u32> reasons;
  trail_.each_reason(inst.origin, [&](u32 reason) { reasons.push_back(reason); });
  Links links;
  for (size_t i = reasons.size(); i-- > 0;) links.add(by_reason_[reasons[i]]);
  return links;
}

Links Reasons::of(NodeId node) const { return by_node_[node.index]; }

Links Reasons::of(VReg value) const { return value.index < by_value_.size() ? by_value_[value.index] : Links(); }

}  // namespace tessera::explain
