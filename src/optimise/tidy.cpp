// Takes out the blocks that do nothing, and the jumps that need not be.
#include <utility>

#include "optimise/shape.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

constexpr unsigned kMostPassages = 8;  // that one edge skips at once, since they may form a loop

bool holds_only_its_end(const Function& function, BlockId id) {
  const Body& body = function.body(id);
  return std::all_of(body.begin(), body.end() - 1, [&](NodeId node) { return function[node].op == Op::Note; });
}

// A passage is an empty block that jumps on, and whose phis serve only as that jump's arguments.
class Bypasser {
 public:
  Bypasser(Function& function, const Shape& shape)
      : function_(function), shape_(shape), blocks_(function.arena, function.graph.blocks.size()) {}

  bool run() {
    for (const BlockId id : shape_.order) blocks_[id].is_passage = is_passage(id);
    for (const BlockId id : shape_.order) {
      if (!function_.may_redirect(id)) continue;
      const std::span<Edge> edges = function_[id].edges;
      for (u32 i = 0; i < edges.size(); ++i) blocks_[edges[i].to].entered = {id, i};
      bool has_twins = false;
      for (u32 i = 0; i < edges.size(); ++i) has_twins |= bypass(id, i);
      if (function_.ending(id) == Op::Branch) straighten_branch(id);
      if (function_.ending(id) == Op::Switch && has_twins) merge_cases(id);
    }
    return has_changed_;
  }

 private:
  struct Entrance {
    BlockId from;
    u32 edge = 0;
  };
  struct BlockState {
    bool is_passage = false;
    Entrance entered;  // the first edge of the current block that leads here
  };

  bool is_passage(BlockId id) {
    if (id == BlockId(0) || function_.ending(id) != Op::Jump || function_.has_address(id) ||
        !holds_only_its_end(function_, id))
      return false;
    const Edge& edge = function_[id].edges[0];
    const auto is_own = [&](NodeId arg) { return function_[arg].op == Op::Phi && function_[arg].block == id; };
    size_t uses = 0;
    for (u32 i = 0; const NodeId phi : function_[id].phis) {
      function_[phi].imm = i++;
      uses += function_.uses(phi);
    }
    return edge.to != id && uses == static_cast<size_t>(std::ranges::count_if(edge.args, is_own));
  }

  // Says whether the edge now leads where another does.
  bool bypass(BlockId from, u32 index) {
    const std::span<Edge> edges = function_[from].edges;
    Edge& edge = edges[index];
    for (unsigned passed = 0; passed < kMostPassages && blocks_[edge.to].is_passage && edge.to != from; ++passed) {
      Edge onward = function_.copy_of(function_[edge.to].edges[0]);
      for (NodeId& arg : onward.args)
        if (function_[arg].op == Op::Phi && function_[arg].block == edge.to) arg = edge.args[function_[arg].imm];
      Entrance& entered = blocks_[onward.to].entered;
      const bool is_twin = entered.from == from && edges[entered.edge].to == onward.to;
      if (is_twin && !std::ranges::equal(edges[entered.edge].args, onward.args)) break;
      edge = {onward.to, edge.weight, onward.args};
      has_changed_ = true;
      if (is_twin) return true;
      entered = {from, index};
    }
    return false;
  }

  // To arrive at an `unreachable` is undefined, so the other way is taken.
  void straighten_branch(BlockId id) {
    const std::span<const Edge> edges = function_[id].edges;
    const auto is_dead_end = [&](const Edge& edge) {
      return function_.ending(edge.to) == Op::Unreachable && holds_only_its_end(function_, edge.to);
    };
    if (edges[0].to != edges[1].to && !is_dead_end(edges[0]) && !is_dead_end(edges[1])) return;
    function_.turn_into_jump(id, edges[is_dead_end(edges[0]) ? 1 : 0]);
    has_changed_ = true;
  }

  void merge_cases(BlockId id) {
    const std::span<const Edge> edges = function_[id].edges;
    Vec<Edge> distinct(function_.arena);
    const std::span<u32> numbers = function_.arena.array<u32>(edges.size());
    for (const Edge& edge : edges) blocks_[edge.to].entered = {};
    for (u32 i = 0; i < edges.size(); ++i) {
      Entrance& entered = blocks_[edges[i].to].entered;
      if (!entered.from) {
        entered = {id, distinct.size()};
        distinct.push_back({edges[i].to, 0, edges[i].args});
      }
      distinct[numbers[i] = entered.edge].weight += edges[i].weight;
    }
    Vec<SwitchCase> cases(function_.arena);
    const NodeId end = function_.terminator(id);
    for (const SwitchCase& each : function_.graph.switches[function_[end].imm])
      if (numbers[each.edge] != 0) cases.push_back({each.value, numbers[each.edge], each.weight});
    function_[end].imm = function_.graph.switches.size();
    function_.graph.switches.push_back(cases);
    function_[id].edges = distinct;
    if (distinct.size() == 1) function_.turn_into_jump(id, distinct[0]);
  }

  Function& function_;
  const Shape& shape_;
  Table<BlockId, BlockState> blocks_;
  bool has_changed_ = false;
};

bool join_blocks(Function& function, const Shape& shape) {
  const std::span<bool> is_gone = function.arena.array<bool>(function.graph.blocks.size());
  bool has_changed = false;
  for (const BlockId id : shape.order) {
    while (!is_gone[id.index] && function.ending(id) == Op::Jump) {
      const Edge edge = function[id].edges[0];
      if (shape.arrivals(edge.to).size() != 1 || function.has_address(edge.to)) break;
      for (size_t i = 0; i < edge.args.size(); ++i) function.replace(function[edge.to].phis[i], edge.args[i]);
      function.body(id).pop_back();
      for (const NodeId node : Nodes(function.body(edge.to))) function.append(id, node);
      function[id].edges = std::exchange(function[edge.to].edges, {});
      has_changed = is_gone[edge.to.index] = true;
    }
  }
  return has_changed;
}

}  // namespace

// Joining comes first, since it keeps the debug records of an empty block.
void tidy_blocks(Function& function) {
  Shape shape(function);
  if (join_blocks(function, shape)) {
    sweep(function);
    shape = Shape(function);
  }
  if (!Bypasser(function, shape).run()) return;
  join_blocks(function, Shape(function));
  sweep(function);
}

}  // namespace tessera::optimise
