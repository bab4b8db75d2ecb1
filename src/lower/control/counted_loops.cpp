// The nodes made here belong to no block, so each is lowered where it is first needed: on the edge into the loop, or
// at the end of its last block.
#include "lower/control/counted_loops.h"

#include <algorithm>

#include "lower/hooks.h"

namespace tessera {
namespace {

constexpr unsigned kMostPhis = 32, kMostDerived = 64;

// invariant + factor * counter + constant, which all wrap around.
struct Derived {
  NodeId id;
  NodeId invariant;
  u64 factor = 1;
  u64 constant = 0;
  u32 explained_uses = 0;
};

// base + scale * (invariant + factor * counter) + bias.
struct Pointer {
  NodeId base;
  NodeId invariant;
  u64 factor = 0;
  u64 scale = 0;
  u64 bias = 0;
  NodeId phi;
};

class CountedLoop {
 public:
  CountedLoop(Graph& graph, const FunctionInfo& info, const Dominators& dominators, const Table<NodeId, u32>& uses,
              BlockId header, BlockId latch, Edge& entry, Edge& back)
      : graph_(graph),
        info_(info),
        dominators_(dominators),
        uses_(uses),
        header_(header),
        latch_(latch),
        entry_(entry),
        back_(back),
        word_(info.target.pointer),
        derived_(graph.arena),
        indexings_(graph.arena),
        pointers_(graph.arena) {}

  void reduce() {
    const Node& branch = graph_[graph_.terminator(latch_)];
    if (branch.op != Op::Branch || graph_[header_].phis.size() > kMostPhis) return;
    test_ = branch.arg[0];
    const Node& test = graph_[test_];
    if ((test.op != Op::Eq && test.op != Op::Ne) || test.block != latch_ || !is_invariant(test.arg[1])) return;
    const auto counter = std::ranges::find(back_.args, test.arg[0]);
    if (counter != back_.args.end() && analyse(counter - back_.args.begin())) rewrite(counter - back_.args.begin());
  }

 private:
  bool is_invariant(NodeId id) const {
    const BlockId block = graph_[id].block;
    return !block || (block != header_ && dominators_.dominates(block, header_));
  }

  Derived* find(NodeId id) {
    Derived* found = std::ranges::find(derived_, id, &Derived::id);
    return found == derived_.end() ? nullptr : found;
  }

  // Whether all uses of the counter, and of what is derived from it, are of the kinds that can be rewritten.
  bool analyse(size_t place) {
    const NodeId counter = graph_[header_].phis[place];
    if (graph_[counter].type != word_) return false;
    derived_.push_back({.id = counter});
    for (const NodeId id : graph_.body(header_)) visit(id);
    if (latch_ != header_)
      for (const NodeId id : graph_.body(latch_)) visit(id);
    Derived* next = find(back_.args[place]);
    if (next == nullptr || next->invariant || next->factor != 1) return false;
    step_ = next->constant;
    next->explained_uses += 2;
    return !pointers_.empty() && pointers_.size() <= info_.target.lowering->facts.stepping_pointers &&
           std::ranges::all_of(derived_, [&](const Derived& each) { return each.explained_uses == uses_[each.id]; });
  }

  void visit(NodeId id) {
    const Node& node = graph_[id];
    if (node.count != 2 || derived_.size() + indexings_.size() > kMostDerived) return;
    if (node.op == Op::Index) return visit_indexing(id);
    const bool adds = node.op == Op::Add || (node.op == Op::Or && node.has(kNoUnsignedWrap));
    if (!adds && node.op != Op::Mul && node.op != Op::Shl) return;
    const unsigned side = adds && is_invariant(node.arg[0]) ? 1 : 0;
    Derived* from = find(node.arg[side]);
    const Node& other = graph_[node.arg[1 - side]];
    if (from == nullptr || !is_invariant(node.arg[1 - side])) return;
    Derived made{id, from->invariant, from->factor, from->constant};
    if (adds && other.op == Op::Const) {
      made.constant += other.imm;
    } else if (adds && !from->invariant) {
      made.invariant = node.arg[1 - side];
    } else if (other.op == Op::Const && !from->invariant &&
               (node.op == Op::Mul || other.unsigned_imm() < word_.bits())) {
      const u64 by = node.op == Op::Mul ? other.imm : u64{1} << other.imm;
      made.factor *= by;
      made.constant *= by;
    } else {
      return;
    }
    ++from->explained_uses;
    derived_.push_back(made);
  }

  void visit_indexing(NodeId id) {
    const Node& node = graph_[id];
    Derived* index = find(node.arg[1]);
    if (index == nullptr || !is_invariant(node.arg[0]) || node.type != Type::pointer()) return;
    ++index->explained_uses;
    const Pointer wanted{node.arg[0], index->invariant, index->factor, static_cast<u64>(node.imm),
                         index->constant * node.imm};
    const size_t which = std::ranges::find_if(pointers_,
                                              [&](const Pointer& each) {
                                                return each.base == wanted.base && each.invariant == wanted.invariant &&
                                                       each.factor == wanted.factor && each.scale == wanted.scale;
                                              }) -
                         pointers_.begin();
    if (which == pointers_.size()) pointers_.push_back(wanted);
    indexings_.push_back({id, which, wanted.bias - pointers_[which].bias});
  }

  i64 wrapped(u64 value) const { return sign_extend(value, word_.bits()); }
  NodeId constant(u64 value) {
    return graph_.nodes.add({.op = Op::Const, .flags = kIsFloating, .type = word_, .imm = wrapped(value)});
  }
  NodeId binary(Op op, NodeId a, NodeId b, u64 imm = 0) {
    return graph_.nodes.add({.op = op, .count = 2, .type = graph_[a].type, .arg = {a, b}, .imm = wrapped(imm)});
  }
  NodeId offset(NodeId pointer, u64 bytes) {
    return graph_.nodes.add(
        {.op = Op::Offset, .count = 1, .type = Type::pointer(), .arg = {pointer}, .imm = wrapped(bytes)});
  }

  void append(std::span<NodeId>& list, NodeId last) {
    const std::span<NodeId> longer = graph_.arena.array(list.size() + 1, last);
    std::ranges::copy(list, longer.begin());
    list = longer;
  }

  void rewrite(size_t place) {
    const NodeId start = entry_.args[place], counter = graph_[header_].phis[place];
    for (Pointer& pointer : pointers_) {
      pointer.phi = graph_.nodes.add({.op = Op::Phi, .flags = kIsPinned, .type = Type::pointer(), .block = header_});
      NodeId first = binary(Op::Index, pointer.base, start, pointer.factor * pointer.scale);
      if (pointer.invariant) first = binary(Op::Index, first, pointer.invariant, pointer.scale);
      append(graph_[header_].phis, pointer.phi);
      append(entry_.args, offset(first, pointer.bias));
      append(back_.args, offset(pointer.phi, step_ * pointer.factor * pointer.scale));
    }
    for (const Indexing& each : indexings_) {
      const Node stepped = graph_[offset(pointers_[each.pointer].phi, each.offset)];
      const BlockId block = graph_[each.id].block;
      graph_[each.id] = stepped;
      graph_[each.id].block = block;
    }
    // The counter's phi now holds what is left, so what was promised of sums with it holds no longer.
    for (const Derived& each : derived_) {
      graph_[each.id].flags &= ~kPoisonFlags;
      graph_.source_map.repurposed.push_back(each.id);
    }
    const bool rises = wrapped(step_) > 0;
    const NodeId limit = graph_[test_].arg[1], left = binary(Op::Add, counter, constant(rises ? -step_ : step_)),
                 zero = constant(0);
    entry_.args[place] = rises ? binary(Op::Sub, limit, start) : binary(Op::Sub, start, limit);
    graph_[test_].arg[0] = back_.args[place] = left;
    graph_[test_].arg[1] = zero;
  }

  struct Indexing {
    NodeId id;
    size_t pointer;
    u64 offset;
  };

  Graph& graph_;
  const FunctionInfo& info_;
  const Dominators& dominators_;
  const Table<NodeId, u32>& uses_;
  BlockId header_, latch_;
  Edge &entry_, &back_;
  Type word_;
  NodeId test_;
  u64 step_ = 0;
  Vec<Derived> derived_;
  Vec<Indexing> indexings_;
  Vec<Pointer> pointers_;
};

Edge* only_edge(Graph& graph, BlockId from, BlockId to) {
  const std::span<Edge> edges = graph[from].edges;
  const Op exit = graph[graph.terminator(from)].op;
  if ((exit != Op::Jump && exit != Op::Branch) || std::ranges::count(edges, to, &Edge::to) != 1) return nullptr;
  return &*std::ranges::find(edges, to, &Edge::to);
}

void count_uses(const Graph& graph, Table<NodeId, u32>& uses) {
  uses.resize(graph.nodes.size());
  for (const Node& node : graph.nodes)
    for (const NodeId arg : graph.args(node)) ++uses[arg];
  for (const Block& block : graph.blocks)
    for (const Edge& edge : block.edges)
      for (const NodeId arg : edge.args) ++uses[arg];
}

}  // namespace

void step_pointers(Graph& source, const FunctionInfo& info, const DepthFirstSearch& search,
                   const Dominators& dominators) {
  if (!info.optimise || info.opt_size || info.target.lowering->facts.stepping_pointers == 0) return;
  Table<NodeId, u32> uses(source.arena);
  for (const BlockId header : search.reverse_postorder) {
    const auto& predecessors = search[header].predecessors;
    if (predecessors.size() != 2 || source[header].phis.empty()) continue;
    const bool first_returns = dominators.dominates(header, predecessors[0]);
    const BlockId before = predecessors[first_returns ? 1 : 0], latch = predecessors[first_returns ? 0 : 1];
    if (!dominators.dominates(header, latch)) continue;
    Edge *entry = only_edge(source, before, header), *back = only_edge(source, latch, header);
    if (entry == nullptr || back == nullptr) continue;
    if (uses.empty()) count_uses(source, uses);
    CountedLoop(source, info, dominators, uses, header, latch, *entry, *back).reduce();
  }
}

}  // namespace tessera
