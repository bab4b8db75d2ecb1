// Where the way into a small block settles the way out, that edge gets a copy of the block with no test.
// No loop's header is copied, since the loop would then have two entries.
#include <utility>

#include "optimise/conditions.h"
#include "optimise/costs.h"
#include "optimise/duplicate.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

constexpr u32 kMostThreadedCost = 6, kMostThreadedCostForSize = 1;  // but for the terminator
constexpr unsigned kFurthestBranch = 2;                             // back from an edge, whose facts count
constexpr size_t kMostCases = 64;

class Threader {
 public:
  explicit Threader(Function& function)
      : function_(function),
        shape_(function),
        shortcuts_(function.arena),
        blocks_(function.arena),
        facts_(function.arena) {}

  bool run() {
    const std::span<bool> is_passed = function_.arena.array<bool>(function_.graph.blocks.size());
    for (const BlockId id : shape_.order) {
      const auto is_forward = [&](const Arrival& arrival) { return is_passed[arrival.from.index]; };
      if (std::ranges::all_of(shape_.arrivals(id), is_forward) && is_worth_copying(id)) find_shortcuts(id);
      is_passed[id.index] = true;
    }
    if (blocks_.empty()) return false;
    isolate(function_, shape_, blocks_);
    // The later blocks go first, so that a copy of an earlier one has the edges that they have redirected.
    for (const Shortcut* end = shortcuts_.end(); end != shortcuts_.begin();) {
      const Shortcut* first = end - 1;
      while (first != shortcuts_.begin() && first[-1].block == first->block) --first;
      take_shortcuts({first, std::exchange(end, first)});
    }
    return true;
  }

 private:
  struct Shortcut {
    BlockId block;
    Arrival arrival;
    u32 exit;
  };

  bool is_worth_copying(BlockId id) const {
    const Node& end = function_[function_.terminator(id)];
    if (shape_.arrivals(id).size() < 2 || (end.op != Op::Branch && end.op != Op::Switch)) return false;
    if (end.op == Op::Switch && function_.graph.switches[end.imm].size() > kMostCases) return false;
    const std::optional<u32> cost = cost_of_copy(function_, id);
    return cost && *cost - cost_of(function_, end) <=
                       (function_.policy.opt_size ? kMostThreadedCostForSize : kMostThreadedCost);
  }

  void find_shortcuts(BlockId id) {
    for (const Arrival& arrival : shape_.arrivals(id)) {
      // A branch with both edges to one block is about to be a jump.
      const std::span<const Edge> siblings = function_[arrival.from].edges;
      if (!function_.may_redirect(arrival.from) || (siblings.size() == 2 && siblings[0].to == siblings[1].to)) continue;
      const std::optional<u32> exit = exit_for(id, arrival);
      if (!exit) continue;
      if (blocks_.empty() || blocks_.back() != id) blocks_.push_back(id);
      shortcuts_.push_back({id, arrival, *exit});
    }
  }

  std::optional<u32> exit_for(BlockId id, const Arrival& arrival) {
    const Node end = function_[function_.terminator(id)];
    if (const std::optional<i64> value = evaluate(function_, id, arrival.edge->args, end.arg[0]))
      return end.op == Op::Switch ? edge_for_case(function_, end, *value) : *value != 0 ? 0 : 1;
    if (end.op != Op::Branch) return {};
    const std::optional<bool> truth = decide(id, arrival, end.arg[0]);
    return truth ? std::optional<u32>(*truth ? 0 : 1) : std::nullopt;
  }

  // By the branches that lead to the edge.
  std::optional<bool> decide(BlockId id, Arrival arrival, NodeId condition) {
    const Node node = function_[condition];
    const auto on_edge = [&](NodeId value) { return argument_for(function_, id, arrival.edge->args, value); };
    const bool is_own_test = node.block == id && is_integer_compare(node.op);
    const Comparison question = is_own_test ? Comparison{node.op, on_edge(node.arg[0]), on_edge(node.arg[1])}
                                            : Comparison{Op::Ne, on_edge(condition), function_.constant(kI1, 0)};
    facts_.clear();
    for (unsigned i = 0; i < kFurthestBranch; ++i) {
      facts_of_edge(function_, arrival.from, *arrival.edge, facts_);
      if (shape_.arrivals(arrival.from).size() != 1) break;
      arrival = shape_.arrivals(arrival.from)[0];
    }
    for (const Comparison& fact : facts_)
      if (const std::optional<bool> answer = implied(function_, fact, question)) return answer;
    return {};
  }

  // All are through one block. Those with the same exit share a copy.
  void take_shortcuts(std::span<const Shortcut> all) {
    const BlockId original = all[0].block;
    const std::span<BlockId> copies = function_.arena.array<BlockId>(function_[original].edges.size());
    for (const Shortcut& shortcut : all) {
      BlockId& copy = copies[shortcut.exit];
      if (!copy) {
        copy = duplicate(function_, original);
        function_.turn_into_jump(copy, function_[copy].edges[shortcut.exit]);
      }
      shortcut.arrival.edge->to = copy;
    }
  }

  Function& function_;
  const Shape shape_;
  Vec<Shortcut> shortcuts_;
  Vec<BlockId> blocks_;
  Vec<Comparison> facts_;
};

}  // namespace

bool thread_jumps(Function& function) { return Threader(function).run(); }

}  // namespace tessera::optimise
