// From a Function back to a graph as a reader gives it. Blocks and nodes are numbered by a walk that passes over debug
// records, so their numbers say nothing of how they came to be.
#include "optimise/shape.h"

namespace tessera::optimise {

class Function::Saver {
 public:
  Saver(Function& function, Arena& into)
      : function_(function),
        from_(function.graph),
        arena_(into),
        draft_(function.arena),
        nodes_(function.arena, from_.nodes.size()),
        blocks_(function.arena, from_.blocks.size()),
        notes_(function.arena) {}

  const Graph* run() {
    Vec<BlockId> order = Shape(function_).order;
    for (u32 i = 0; i < order.size(); ++i) blocks_[order[i]] = BlockId(i);
    for (BlockId id(0); id.index < from_.blocks.size(); ++id.index) {
      if (blocks_[id] || !function_.has_address(id)) continue;
      function_.body(id).clear();
      function_[id].phis = {};
      function_.end_with(id, Op::Unreachable, {}, {});
      blocks_[id] = BlockId(order.size());
      order.push_back(id);
    }
    nodes_.resize(from_.nodes.size());
    for (const BlockId id : order) number_nodes(id);
    for (const BlockId id : order) copy_block(id);
    for (const BlockLabel& label : from_.labels) draft_.labels.push_back({label.symbol, blocks_[label.block]});
    for (const auto& [note, position] : notes_) copy_record(function_.record_of(from_[note]), position);
    return exact_copy();
  }

 private:
  struct PlacedNote {
    NodeId note;
    u32 position;
  };

  void number_nodes(BlockId id) {
    for (const NodeId phi : from_[id].phis) nodes_[phi] = draft_.nodes.add({});
    for (const NodeId node : function_.body(id))
      if (from_[node].op != Op::Note) nodes_[node] = draft_.nodes.add({});
  }

  // A node of no block is copied when it is first needed.
  NodeId operand(NodeId id) {
    id = function_.resolve(id);
    if (nodes_[id]) return nodes_[id];
    TESSERA_CHECK(!from_[id].block);
    const Node copy = copy_node(id, BlockId());
    return nodes_[id] = draft_.nodes.add(copy);
  }

  std::span<NodeId> operands(Nodes ids, Arena& arena) {
    const std::span<NodeId> copy = arena.copy(ids);
    for (NodeId& id : copy) id = operand(id);
    return copy;
  }

  Node copy_node(NodeId id, BlockId block) {
    Node node = from_[id];
    node.block = block;
    node.flags &= ~kSoleUse;
    if (node.count == Node::kPooled) {
      draft_.set_args(node, operands(from_.args(node), function_.arena));
    } else {
      for (unsigned i = 0; i < node.count; ++i) node.arg[i] = operand(node.arg[i]);
    }
    node.imm = copy_row(node);
    return node;
  }

  template <class Row>
  static i64 add_row(Vec<Row>& table, const Row& row) {
    table.push_back(row);
    return table.size() - 1;
  }

  // Gives the node's new imm.
  i64 copy_row(const Node& node) {
    switch (node.op) {
      case Op::Call:
      case Op::Intrinsic:
      case Op::InlineAsm: return add_row(draft_.calls, copy_call(from_.calls[node.imm]));
      case Op::Alloca: return add_row(draft_.allocas, from_.allocas[node.imm]);
      case Op::LandingPad: return add_row(draft_.landing_pads, copy_pad(from_.landing_pads[node.imm]));
      case Op::Shuffle: return add_row<std::span<const i32>>(draft_.masks, arena_.copy(from_.masks[node.imm]));
      case Op::BlockAddress: return blocks_[BlockId(node.imm)].index;
      case Op::Phi: return 0;
      case Op::Switch: {
        const std::span<SwitchCase> cases = arena_.copy(from_.switches[node.imm]);
        for (SwitchCase& each : cases) each.value = operand(each.value);
        return add_row<std::span<const SwitchCase>>(draft_.switches, cases);
      }
      case Op::Const:
        if (node.type.kind() != Type::Kind::Other || node.imm < 0) return node.imm;
        return add_row(draft_.strings, arena_.copy(from_.strings[node.imm]));
      default: return node.imm;
    }
  }

  CallInfo copy_call(CallInfo info) {
    info.params = arena_.copy(info.params);
    info.assembly.text = arena_.copy(info.assembly.text);
    info.assembly.constraints = arena_.copy(info.assembly.constraints);
    if (const CallNotes* notes = info.notes)
      info.notes = arena_
                       .array(1, CallNotes{notes->position, arena_.copy(notes->sources),
                                           arena_.copy(notes->trap_function), notes->record})
                       .data();
    return info;
  }

  LandingPad copy_pad(const LandingPad& pad) {
    const std::span<LandingPad::Clause> clauses = arena_.copy(pad.clauses);
    for (LandingPad::Clause& clause : clauses) clause.types = arena_.copy(clause.types);
    return {pad.is_cleanup, clauses};
  }

  void copy_block(BlockId id) {
    const auto copy = [&](NodeId node) {
      const Node made = copy_node(node, blocks_[id]);
      draft_[nodes_[node]] = made;
    };
    Block block{.phis = operands(from_[id].phis, arena_), .first = draft_.schedule.size()};
    std::ranges::for_each(from_[id].phis, copy);
    for (const NodeId node : function_.body(id)) {
      const u32 position = draft_.schedule.size();
      if (from_[node].op == Op::Note) {
        notes_.push_back({node, position});
        continue;
      }
      copy(node);
      draft_.schedule.push_back(nodes_[node]);
      if (const u32 location = function_.states_[node].location; location != 0)
        draft_.source_map.locate(position, position + 1, function_.locations_[location]);
    }
    block.count = draft_.schedule.size() - block.first;
    block.edges = arena_.copy<Edge>(from_[id].edges);
    for (Edge& edge : block.edges) edge = {blocks_[edge.to], edge.weight, operands(edge.args, arena_)};
    draft_.blocks.add(block);
  }

  // A value that is gone is unknown.
  std::span<DebugOperand> debug_operands(std::span<const DebugOperand> all) {
    const std::span<DebugOperand> copy = arena_.copy(all);
    for (DebugOperand& each : copy) {
      if (!each.node) continue;
      const NodeId id = function_.resolve(each.node);
      const Node& node = from_[id];
      if (node.op == Op::Const && node.type.kind() != Type::Kind::Other) {
        DebugNode number{.kind = DebugNode::Kind::Constant};
        number.size = node.type.is_pointer() ? function_.word.bits() : node.type.bits();
        number.value = node.imm;
        each = {.constant = arena_.array(1, number).data()};
      } else {
        each.node = node.op == Op::Parameter ? operand(id) : nodes_[id];
      }
    }
    return copy;
  }

  void copy_record(DebugRecord record, u32 position) {
    record.position = position;
    record.operands = debug_operands(record.operands);
    record.address = debug_operands(record.address);
    draft_.source_map.records.push_back(record);
  }

  // With no room to grow, since it lasts as long as the module.
  const Graph* exact_copy() {
    auto* const graph = new (arena_.uninitialised<Graph>(1)) Graph(arena_);
    graph->nodes.append(draft_.nodes);
    for (Node& node : graph->nodes)
      if (node.count == Node::kPooled) graph->set_args(node, draft_.args(node));
    graph->blocks.append(draft_.blocks);
    graph->schedule.append(draft_.schedule);
    graph->calls.append(draft_.calls);
    graph->allocas.append(draft_.allocas);
    graph->landing_pads.append(draft_.landing_pads);
    graph->switches.append(draft_.switches);
    graph->masks.append(draft_.masks);
    graph->labels.append(draft_.labels);
    graph->strings.append(draft_.strings);
    graph->source_map.subprogram = function_.subprogram_;
    graph->source_map.locations.append(draft_.source_map.locations);
    graph->source_map.records.append(draft_.source_map.records);
    graph->marks = from_.marks;
    graph->loop_align = from_.loop_align;
    return graph;
  }

  Function& function_;
  const Graph& from_;
  Arena& arena_;
  Graph draft_;
  Table<NodeId, NodeId> nodes_;
  Table<BlockId, BlockId> blocks_;
  Vec<PlacedNote> notes_;
};

const Graph* Function::save(Arena& into) { return Saver(*this, into).run(); }

}  // namespace tessera::optimise
