// From graphs as the readers give them to a Function.
#include <algorithm>

#include "optimise/function.h"

namespace tessera::optimise {
namespace {

bool is_metadata_string(const Node& node) {
  return node.op == Op::Const && node.type.kind() == Type::Kind::Other && node.imm >= 0;
}

// How far the table moves that the node's imm indexes.
u32 table_offset(const Graph& into, const Node& node, Offsets offsets) {
  switch (node.op) {
    case Op::Call:
    case Op::Intrinsic:
    case Op::InlineAsm: return into.calls.size();
    case Op::Alloca: return into.allocas.size();
    case Op::LandingPad: return into.landing_pads.size();
    case Op::Switch: return into.switches.size();
    case Op::Shuffle: return into.masks.size();
    case Op::BlockAddress: return offsets.blocks;
    default: return is_metadata_string(node) ? into.strings.size() : 0;
  }
}

std::span<NodeId> moved_nodes(Arena& arena, Nodes nodes, Offsets offsets) {
  const std::span<NodeId> copy = arena.copy(nodes);
  for (NodeId& id : copy) id.index += offsets.nodes;
  return copy;
}

}  // namespace

Offsets append_graph(Graph& into, const Graph& from) {
  const Offsets offsets{into.nodes.size(), into.blocks.size()};
  into.nodes.reserve(offsets.nodes + from.nodes.size());
  for (Node node : from.nodes) {
    node.imm += table_offset(into, node, offsets);
    if (node.block) node.block.index += offsets.blocks;
    if (node.count == Node::kPooled) into.set_args(node, from.args(node));
    for (NodeId& arg : into.mutable_args(into.nodes.add(node))) arg.index += offsets.nodes;
  }
  for (Block block : from.blocks) {
    block.phis = moved_nodes(into.arena, block.phis, offsets);
    block.edges = into.arena.copy<Edge>(block.edges);
    for (Edge& edge : block.edges)
      edge = {BlockId(edge.to.index + offsets.blocks), edge.weight, moved_nodes(into.arena, edge.args, offsets)};
    block.first += into.schedule.size();
    into.blocks.add(block);
  }
  for (const NodeId id : from.schedule) into.schedule.push_back(NodeId(id.index + offsets.nodes));
  for (const std::span<const SwitchCase> cases : from.switches) {
    const std::span<SwitchCase> copy = into.arena.copy(cases);
    for (SwitchCase& each : copy) each.value.index += offsets.nodes;
    into.switches.push_back(copy);
  }
  for (const BlockLabel& label : from.labels)
    into.labels.push_back({label.symbol, BlockId(label.block.index + offsets.blocks)});
  into.calls.append(from.calls);
  into.allocas.append(from.allocas);
  into.landing_pads.append(from.landing_pads);
  into.masks.append(from.masks);
  into.strings.append(from.strings);
  into.loop_align = std::max(into.loop_align, from.loop_align);
  if (offsets.blocks == 0) into.marks = from.marks;
  return offsets;
}

// Puts the place of one call at the end of each chain of inlined calls.
class Function::Relocator {
 public:
  Relocator(Arena& kept, const SourceLocation& call) : kept_(kept), call_(call ? node_for(call) : &kNoDebugNode) {}

  const DebugNode* inlined_at(const DebugNode* old) {
    if (!*call_) return old;
    std::vector<const DebugNode*> chain;
    const DebugNode* rest = call_;
    for (; old->kind == DebugNode::Kind::Location && chain.size() < kMaxNesting; old = &(*old)[Link::InlinedAt]) {
      if (const auto found = copies_.find(old); found != copies_.end()) {
        rest = found->second;
        break;
      }
      chain.push_back(old);
    }
    for (; !chain.empty(); chain.pop_back()) {
      SourceLocation link = SourceLocation::of(*chain.back());
      link.inlined_at = rest;
      rest = copies_[chain.back()] = node_for(link);
    }
    return rest;
  }

 private:
  const DebugNode* node_for(const SourceLocation& location) {
    DebugNode& node = kept_.array<DebugNode>(1, {.kind = DebugNode::Kind::Location})[0];
    node.fields = kept_.array<DebugField>(kDebugLayouts[static_cast<size_t>(node.kind)].count).data();
    find_field(node, Number::Line)->number = location.line;
    find_field(node, Number::Column)->number = location.column;
    find_field(node, Link::Scope)->node = location.scope;
    find_field(node, Link::InlinedAt)->node = location.inlined_at;
    return &node;
  }

  Arena& kept_;
  const DebugNode* call_;
  tsl::robin_map<const DebugNode*, const DebugNode*> copies_;
};

Function::Function(const ModuleFacts& known, SymbolId id, Graph& source, const SourceMap& map, Arena& lasting)
    : facts(known),
      module(known.module),
      symbol(id),
      global(module[id]),
      policy(*known.summaries[id.index].policy),
      word(Type::integer(module.layout.pointer_bits)),
      graph(source),
      arena(source.arena),
      kept(lasting),
      states_(arena),
      blocks_(arena),
      leaves_(source.nodes.size() / 4),
      subprogram_(map.subprogram),
      locations_(arena, 1),
      records_(arena) {
  for (Block& block : graph.blocks)
    if (block.edges.size() > 1)
      for (Edge& edge : block.edges) edge = copy_of(edge);
  take_in({}, map, 0, {});
}

Offsets Function::adopt(const Graph& callee, NodeId call) {
  const u32 first_position = graph.schedule.size();
  const Offsets offsets = append_graph(graph, callee);
  take_in(offsets, callee.source_map, first_position, call);
  return offsets;
}

void Function::take_in(Offsets first, const SourceMap& map, u32 first_position, NodeId call) {
  const u32 end = graph.nodes.size();
  const u32 call_location = call ? states_[call].location : 0;
  // A body with no description of its own stands where its call did, and one whose call has no place has none.
  const bool is_described = *map.subprogram && (!call || call_location != 0);
  states_.resize(end, {.location = is_described ? 0 : call_location});
  blocks_.resize(graph.blocks.size(), {Body(arena)});
  for (const BlockLabel& label : graph.labels) blocks_[label.block].has_address = true;
  for (NodeId id(first.nodes); id.index < end; ++id.index) {
    const Node& node = graph[id];
    if (node.op == Op::BlockAddress) blocks_[BlockId(node.imm)].has_address = true;
    if (!node.has(kIsFloating) || node.count != 0 || node.op == Op::Parameter) continue;
    replace(id, leaves_.try_emplace(key_of(node), id).first->second);
  }
  for (NodeId id(first.nodes); id.index < end; ++id.index) resolve_operands(id);

  Relocator relocator(kept, locations_[call_location]);
  const auto moved_operands = [&](std::span<const DebugOperand> operands) {
    const std::span<DebugOperand> copy = arena.copy(operands);
    for (DebugOperand& operand : copy)
      if (operand.node) operand.node.index += first.nodes;
    return copy;
  };
  const DebugRecord* record = map.records.begin();
  for (BlockId id(first.blocks); id.index < graph.blocks.size(); ++id.index) {
    for (Edge& edge : graph[id].edges)
      for (NodeId& arg : edge.args) arg = resolve(arg);
    const Nodes nodes = graph.body(id);
    if (!is_described) {
      body(id).append(nodes);
      continue;
    }
    u32 position = graph[id].first - first_position;
    for (const NodeId node : nodes) {
      if (position < map.locations.size() && map.locations[position]) {
        SourceLocation location = map.locations[position];
        location.inlined_at = relocator.inlined_at(location.inlined_at);
        states_[node].location = locations_.size();
        locations_.push_back(location);
      }
      const bool must_be_first = graph[node].op == Op::LandingPad || graph[node].op == Op::Continue;
      for (; !must_be_first && record != map.records.end() && record->position <= position; ++record) {
        if (record->position < graph[id].first - first_position) continue;  // its block cannot be reached
        DebugRecord copy = *record;
        copy.inlined_at = relocator.inlined_at(copy.inlined_at);
        copy.operands = moved_operands(copy.operands);
        copy.address = moved_operands(copy.address);
        append(id, make_note(copy, node));
      }
      body(id).push_back(node);
      ++position;
    }
  }
}

}  // namespace tessera::optimise
