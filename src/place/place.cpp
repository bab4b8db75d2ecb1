// Placement. Nodes are numbered in the order of their making, so operands come before users and a block's effects are
// in order: one backward sweep sees all of a node's users before the node, and one forward sweep gives the schedule.
#include <algorithm>
#include <utility>

#include "machine/target.h"
#include "place/hoist.h"
#include "place/order.h"
#include "place/place.h"
#include "support/error.h"

namespace tessera {
namespace {

// A move to a block that runs about as often would only keep the operands alive for longer.
constexpr float kSinkBelowFrequency = 0.9F;
// How far up the dominator tree to look for a common block, and how many blocks a load may pass.
constexpr unsigned kMostClimb = 32;
constexpr unsigned kMostLoadSteps = 4;

bool is_terminator(Op op) { return op >= Op::Jump && op <= Op::Unreachable; }

class Placer {
 public:
  Placer(Graph& graph, FunctionInfo& info)
      : graph_(graph),
        info_(info),
        flow_(info.optimise ? analyse_flow(graph) : plain_flow(graph)),
        uses_(graph.arena, graph.nodes.size()),
        sinks_(info.optimise && graph.blocks.size() > 1),
        wanted_in_(graph.arena, sinks_ ? graph.nodes.size() : 0),
        blocks_(graph.arena, graph.blocks.size()),
        nodes_(graph.nodes.data()),
        stack_(graph.arena.uninitialised<NodeId>(graph.nodes.size() + 1)),
        top_(stack_) {}

  Placement run() {
    find_live_nodes();
    drop_dead_phis();
    for (u32 index = graph_.nodes.size(); index-- > 0;) choose_block(NodeId(index));
    const bool has_loops =
        info_.optimise && std::ranges::any_of(flow_.blocks, [](const BlockFlow& each) { return bool(each.loop); });
    if (has_loops && !info_.opt_size) hoist_from_loops(graph_, info_, flow_, uses_);
    schedule();
    if (info_.optimise) order_nodes(has_loops);
    tidy_symbols();
    return {flow_, uses_};
  }

 private:
  struct Incoming {
    Edge* edge;
    Incoming* next;
  };
  struct BlockState {
    Incoming* incoming = nullptr;  // of a block with phis
    NodeId terminator;
    u32 memory_epoch = 0;  // the first node after its last effect, the terminator aside
  };

  bool is_reachable(BlockId block) const { return flow_.dominators.is_reachable(block); }
  bool is_live(NodeId id) const {
    return uses_[id] != 0 || (nodes_[id.index].has(kHasEffect) && is_reachable(nodes_[id.index].block));
  }

  // These only hid their operands from lowering. A value that lives in a slot has just the one place, so is frozen.
  bool is_copy(const Node& node) const {
    if (node.op == Op::Freeze) return info_.target[info_.target.class_of(node.type, info_.features)].registers.empty();
    return node.op == Op::Bitcast && node.type == graph_[node.arg[0]].type;
  }

  void use(NodeId& operand) {
    const Node* node = &nodes_[operand.index];
    for (; is_copy(*node); node = &nodes_[operand.index]) operand = node->arg[0];
    *top_ = operand;
    top_ += uses_[operand]++ == 0 && !node->has(kHasEffect) ? 1 : 0;
  }

  // A phi's imm is its position.
  void link_phis() {
    for (const BlockId block : flow_.order) {
      for (u32 i = 0; i < graph_[block].phis.size(); ++i) graph_[graph_[block].phis[i]].imm = i;
      for (Edge& edge : graph_[block].edges) {
        if (edge.args.empty()) continue;
        Incoming*& first = blocks_[edge.to].incoming;
        first = new (graph_.arena.uninitialised<Incoming>(1)) Incoming{&edge, first};
      }
    }
  }

  void find_live_nodes() {
    link_phis();
    for (NodeId id(0), end(graph_.nodes.size()); id != end; ++id.index) {
      const Node& node = nodes_[id.index];
      if (!node.has(kHasEffect) || !is_reachable(node.block)) continue;
      if (is_terminator(node.op)) {
        blocks_[node.block].terminator = id;
      } else {
        blocks_[node.block].memory_epoch = id.index + 1;
      }
      for (NodeId& operand : graph_.mutable_args(id)) use(operand);
    }
    while (top_ != stack_) {
      const NodeId id = *--top_;
      const Node& node = nodes_[id.index];
      for (NodeId& operand : graph_.mutable_args(id)) use(operand);
      if (node.op != Op::Phi) continue;
      for (const Incoming* in = blocks_[node.block].incoming; in != nullptr; in = in->next)
        use(in->edge->args[node.imm]);
    }
  }

  void drop_dead_phis() {
    for (const BlockId block : flow_.order) {
      std::span<NodeId>& phis = graph_[block].phis;
      if (std::ranges::all_of(phis, [&](NodeId phi) { return uses_[phi] != 0; })) continue;
      const auto keep_live = [&](std::span<NodeId>& list) {
        size_t count = 0;
        for (size_t i = 0; i < list.size(); ++i)
          if (uses_[phis[i]] != 0) list[count++] = list[i];
        list = list.first(count);
      };
      for (const Incoming* in = blocks_[block].incoming; in != nullptr; in = in->next) keep_live(in->edge->args);
      keep_live(phis);
    }
    if (!sinks_) return;
    for (const BlockId block : flow_.order)
      for (const Edge& edge : graph_[block].edges)
        for (const NodeId arg : edge.args) want(arg, block);
  }

  // Keeps wanted_in_ at a block that dominates all the uses so far.
  void want(NodeId id, BlockId user) {
    const Node& node = nodes_[id.index];
    BlockId& common = wanted_in_[id];
    if (!common || user == node.block) {
      common = user;
      return;
    }
    if (common == node.block || node.has(kIsFloating)) return;
    for (unsigned steps = 0; !flow_.dominators.dominates(user, common); ++steps)
      user = steps < kMostClimb ? flow_[user].dominator : BlockId(0);
    common = user == BlockId(0) ? node.block : user;
  }

  bool may_move_load(NodeId load, BlockId to) const {
    const BlockId home = nodes_[load.index].block;
    const Node& node = nodes_[load.index];
    if (node.access().invariant && nodes_[node.arg[0].index].op == Op::Slot) return true;
    if (load.index < blocks_[home].memory_epoch) return false;
    for (unsigned steps = 0; steps < kMostLoadSteps && flow_[to].predecessors.size() == 1; ++steps) {
      to = flow_[to].predecessors[0];
      if (to == home) return true;
      if (blocks_[to].memory_epoch != 0) return false;
    }
    return false;
  }

  // Moving away from a load that has no other use would lose the chance to fold it.
  bool is_held_by_load(const Node& node, BlockId to) const {
    return std::ranges::any_of(graph_.args(node), [&](NodeId arg) {
      const Node& operand = nodes_[arg.index];
      return operand.op == Op::Load && operand.block == node.block && uses_[arg] == 1 && !may_move_load(arg, to);
    });
  }

  BlockId best_block(NodeId id) const {
    const Node& node = nodes_[id.index];
    BlockId to = wanted_in_[id];
    // Never into a loop.
    for (unsigned steps = 0; to != node.block; ++steps) {
      const BlockId loop = flow_[to].loop;
      if (!loop || flow_[loop].position <= flow_[node.block].position) break;
      to = steps < kMostClimb ? flow_[loop].dominator : node.block;
    }
    if (to == node.block || flow_[to].frequency > kSinkBelowFrequency * flow_[node.block].frequency) return node.block;
    if (node.has(kIsPinned)) return node.op == Op::Load && may_move_load(id, to) ? to : node.block;
    return is_held_by_load(node, to) ? node.block : to;
  }

  void choose_block(NodeId id) {
    Node& node = nodes_[id.index];
    if (node.has(kIsFloating) || node.op == Op::Phi || !is_live(id)) return;
    if (!is_terminator(node.op)) *top_++ = id;
    if (sinks_) {
      if (!node.has(kHasEffect) && wanted_in_[id] != node.block) node.block = best_block(id);
      for (const NodeId operand : graph_.args(node)) want(operand, node.block);
    }
    ++graph_[node.block].count;
  }

  void schedule() {
    u32 total = 0;
    for (const BlockId id : flow_.order) {
      Block& block = graph_[id];
      TESSERA_CHECK(blocks_[id].terminator);
      block.first = total;
      total += std::exchange(block.count, 0);
    }
    graph_.schedule.resize(total);
    while (top_ != stack_) append(*--top_);
    for (const BlockId block : flow_.order) append(blocks_[block].terminator);
  }

  // An Argument or a Result stands for a register that is good only until the next instruction.
  void append(NodeId id) {
    const Node& node = nodes_[id.index];
    Block& block = graph_[node.block];
    u32 at = block.first + block.count++;
    if (node.op == Op::Argument || node.op == Op::Result) {
      for (; at > block.first; --at) {
        const NodeId before = graph_.schedule[at - 1];
        if (before == node.arg[0] || (nodes_[before.index].op == node.op && nodes_[before.index].arg[0] == node.arg[0]))
          break;
        graph_.schedule[at] = before;
      }
    }
    graph_.schedule[at] = id;
  }

  void order_nodes(bool has_loops) {
    Table<NodeId, u8> scratch(graph_.arena);
    for (const BlockId block : flow_.order) {
      shorten_lives(graph_, block, uses_, scratch);
      if (!has_loops || graph_[blocks_[block].terminator].op > Op::Branch) continue;
      for (const Edge& edge : graph_[block].edges)
        if (edge.to == flow_[block].loop && !edge.args.empty()) step_last(graph_, block, edge, uses_);
    }
  }

  void tidy_symbols() {
    for (BlockLabel& label : info_.labels)
      if (!is_reachable(label.block)) label.block = BlockId(0);
    const auto may_go = [](const LocalSymbol& local) {
      return local.kind == LocalSymbol::Kind::Constant || local.block;
    };
    if (std::ranges::none_of(info_.locals, may_go)) return;
    Vec<bool> is_used(graph_.arena, info_.locals.size());
    for (NodeId id(0); id.index < graph_.nodes.size(); ++id.index) {
      const Node& node = nodes_[id.index];
      if (node.op == Op::Address && uses_[id] != 0 && !info_.module.is_global(node.symbol().id))
        is_used[node.symbol().id.index - info_.module.globals.size()] = true;
    }
    for (u32 i = 0; i < info_.locals.size(); ++i) {
      LocalSymbol& local = info_.locals[i];
      if (local.kind == LocalSymbol::Kind::Constant && !is_used[i]) local.bytes = {};
      if (!local.block || is_reachable(local.block)) continue;
      local.block = BlockId(0);
      local.entries = {};
    }
  }

  Graph& graph_;
  FunctionInfo& info_;
  Flow flow_;
  Table<NodeId, u32> uses_;
  const bool sinks_;
  Table<NodeId, BlockId> wanted_in_;
  Table<BlockId, BlockState> blocks_;
  Node* const nodes_;
  // First the live nodes whose operands are still to be counted, and then those that await the schedule.
  NodeId* const stack_;
  NodeId* top_;
};

}  // namespace

Placement place(Graph& lowered, FunctionInfo& info) { return Placer(lowered, info).run(); }

}  // namespace tessera
