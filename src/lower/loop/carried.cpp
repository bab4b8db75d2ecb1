// A select waits for its condition and for both its operands. A branch that is predicted waits for one operand, and
// the other need not be computed. So where a loop's next turn needs the result, a branch is better if it is likely to
// be predicted and the wait is long. Conversely, a short branch on the low bit of data is better as a select.
#include <algorithm>

#include "lower/loop/loops.h"

namespace tessera {
namespace {

constexpr int kLeastCyclesSaved = 4;

int cycles_of(const Node& node) {
  switch (node.op) {
    case Op::Offset:
    case Op::Index:
    case Op::PointerCast:
    case Op::Trunc:
    case Op::ZExt:
    case Op::Freeze: return 0;
    case Op::Load: return 4;
    case Op::Mul: return 3;
    case Op::UDiv:
    case Op::SDiv:
    case Op::URem:
    case Op::SRem:
    case Op::FDiv:
    case Op::Sqrt: return 12;
    default: return node.type.is_float() || is_float_compare(node.op) ? 3 : 1;
  }
}

class CarriedPaths {
 public:
  CarriedPaths(Graph& graph, const InnerLoops& loops, const LoopFacts& facts)
      : graph_(graph), loops_(loops), facts_(facts), paths_(graph.arena) {}

  void weigh(const InnerLoop& loop) {
    loop_ = &loop;
    Vec<NodeId> selects(graph_.arena);
    for (const BlockId block : loop.blocks) {
      for (const NodeId id : graph_.body(block))
        if (graph_[id].op == Op::Select && graph_[id].imm == 0 && has_plain_type(graph_[id])) selects.push_back(id);
      Node& exit = graph_[graph_.terminator(block)];
      if (exit.op == Op::Branch && graph_[block].edges[0].weight + graph_[block].edges[1].weight == 0 &&
          tests_a_bit(exit.arg[0]))
        exit.imm = static_cast<i64>(SelectHint::Unpredictable);
    }
    if (selects.empty()) return;
    paths_.resize(graph_.nodes.size());
    const Nodes phis = graph_[loop.header].phis;
    for (size_t i = 0; i < phis.size(); ++i) {
      paths_[phis[i]].from = u32{1} << i % 32;
      if (is_within(loop.back->args[i])) paths_[loop.back->args[i]].to |= u32{1} << i % 32;
    }
    for (size_t i = loop.blocks.size(); i-- > 0;) trace_back(loop.blocks[i]);
    for (const BlockId block : loop.blocks) trace_forward(block);
    for (const NodeId id : selects) graph_[id].imm = static_cast<i64>(hint_for(id));
  }

 private:
  // Each bit stands for one of the header's phis.
  struct Path {
    u32 from = 0;    // those that the value depends on
    u32 to = 0;      // those whose next values depend on it
    int cycles = 0;  // since the start of the turn, on a path that leads round the loop
    bool is_carried() const { return (from & to) != 0; }
  };

  static bool has_plain_type(const Node& select) {
    return !select.type.is_vector() && !select.type.is_composite() && select.type != kI1;
  }
  bool is_within(NodeId id) const { return loops_.holds(*loop_, graph_[id].block); }
  Path path_of(NodeId id) const { return is_within(id) ? paths_[id] : Path(); }

  template <class Visit>
  void each_inner_argument(BlockId block, Visit visit) {
    for (const Edge& edge : graph_[block].edges)
      if (&edge != loop_->back && loops_.holds(*loop_, edge.to))
        for (size_t i = 0; i < edge.args.size(); ++i) visit(graph_[edge.to].phis[i], edge.args[i]);
  }

  void trace_back(BlockId block) {
    const auto pass = [&](NodeId user, NodeId operand) {
      if (is_within(operand)) paths_[operand].to |= paths_[user].to;
    };
    each_inner_argument(block, pass);
    const Nodes body = graph_.body(block);
    for (size_t i = body.size(); i-- > 0;)
      for (const NodeId operand : graph_.args(body[i])) pass(body[i], operand);
  }

  void trace_forward(BlockId block) {
    const auto pass = [&](NodeId user, NodeId operand) {
      const Path before = path_of(operand);
      Path& path = paths_[user];
      path.from |= before.from;
      if ((before.from & path.to) != 0) path.cycles = std::max(path.cycles, before.cycles);
    };
    for (const NodeId id : graph_.body(block)) {
      for (const NodeId operand : graph_.args(id)) pass(id, operand);
      const Node& node = graph_[id];
      const bool is_slow = node.op == Op::Select && node.type.is_float() && !is_float_compare(graph_[node.arg[0]].op);
      paths_[id].cycles += is_slow ? facts_.float_select_cycles : cycles_of(node);
    }
    each_inner_argument(block, pass);
  }

  // Of data, and not of a counter or a flag that the loop leaves alone.
  bool tests_a_bit(NodeId id) const {
    const Node& test = graph_[id];
    if ((test.op != Op::Eq && test.op != Op::Ne) || !is_within(test.arg[0])) return false;
    const Node& left = graph_[test.arg[0]];
    return left.op == Op::And && graph_[left.arg[1]].op == Op::Const && graph_[left.arg[1]].imm == 1;
  }

  // Values are seldom equal, unless one has only a few bits or the other is zero.
  SelectHint guess(const Node& condition) const {
    const bool if_equal = condition.op == Op::Eq || condition.op == Op::FOeq || condition.op == Op::FUeq;
    if (!if_equal && condition.op != Op::Ne && condition.op != Op::FOne && condition.op != Op::FUne)
      return SelectHint::None;
    const Node &left = graph_[condition.arg[0]], &right = graph_[condition.arg[1]];
    const bool is_masked = left.op == Op::And && graph_[left.arg[1]].op == Op::Const;
    if (is_masked ? std::popcount(graph_[left.arg[1]].unsigned_imm()) < 4 : right.op == Op::Const && right.imm == 0)
      return SelectHint::None;
    if (is_within(condition.arg[0]) && is_within(condition.arg[1])) return SelectHint::None;
    return if_equal ? SelectHint::SeldomTrue : SelectHint::SeldomFalse;
  }

  SelectHint hint_for(NodeId id) const {
    const Node& select = graph_[id];
    const Path path = paths_[id];
    if (!path.is_carried()) return SelectHint::None;
    const SelectHint likely = guess(graph_[select.arg[0]]);
    if (likely == SelectHint::None) return SelectHint::Carried;
    const Path usual = path_of(select.arg[likely == SelectHint::SeldomTrue ? 2 : 1]);
    const int saved = path.cycles - ((usual.from & path.to) != 0 ? usual.cycles : 0);
    return saved >= kLeastCyclesSaved ? likely : SelectHint::Carried;
  }

  Graph& graph_;
  const InnerLoops& loops_;
  const LoopFacts& facts_;
  const InnerLoop* loop_ = nullptr;
  Table<NodeId, Path> paths_;
};

}  // namespace

void weigh_choices(Graph& source, const InnerLoops& loops, const LoopFacts& facts) {
  CarriedPaths paths(source, loops, facts);
  for (const InnerLoop& loop : loops.all()) paths.weigh(loop);
}

}  // namespace tessera
