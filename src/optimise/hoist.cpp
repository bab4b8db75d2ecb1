// Moves what does not change in a loop to the block before it, from the innermost loops outwards.
//
// A pure node may move if it cannot trap. A load may move if nothing in the loop may write its bytes, and if either
// those surely exist or the loop would reach the load before anything could stop it. Only blocks that run on every
// turn give up nodes, and a node that folds into its users moves only for the sake of another.
#include "optimise/aliases.h"
#include "optimise/costs.h"
#include "optimise/loops.h"
#include "optimise/steps.h"

namespace tessera::optimise {
namespace {

constexpr u32 kMostWrites = 48;
constexpr u32 kMostHoisted = 12;  // from one loop, since each takes a register
constexpr unsigned kDeepestOperand = 4;

// Gives each loop one way in, which is a jump. Says whether it had to change anything.
bool add_preheaders(Function& function, const Shape& shape, const Loops& loops) {
  bool has_changed = false;
  for (const Loops::Loop& loop : loops.all()) {
    Vec<Arrival> entries(function.arena);
    for (const Arrival& arrival : shape.arrivals(loop.header))
      if (!loops.closes(loop, arrival)) entries.push_back(arrival);
    const auto is_fixed = [&](const Arrival& entry) { return function.ending(entry.from) == Op::IndirectJump; };
    if (entries.size() == 1 && function.ending(entries[0].from) == Op::Jump) continue;
    if (function.is_landing_pad(loop.header) || function.has_address(loop.header) ||
        std::ranges::any_of(entries, is_fixed))
      continue;
    const BlockId before = function.add_block();
    Edge onward{loop.header, 0, entries[0].edge->args};
    if (entries.size() == 1) {
      entries[0].edge->args = {};
    } else {
      onward.args = function[before].phis = function.arena.copy<NodeId>(function[loop.header].phis);
      for (NodeId& phi : onward.args) phi = function.make_phi(before, function.type_of(phi));
    }
    function.end_with(before, Op::Jump, {&onward, 1}, {});
    for (const Arrival& entry : entries) entry.edge->to = before;
    has_changed = true;
  }
  return has_changed;
}

class Hoister {
 public:
  Hoister(Function& function, const Shape& shape, const Dominators& dominators, const Loops& loops)
      : function_(function),
        shape_(shape),
        dominators_(dominators),
        loops_(loops),
        aliases_(function, shape),
        writes_(function.arena, loops.all().size(), Vec<Extent>(function.arena)),
        left_(function.arena) {}

  void run() {
    for (u32 number = 0; const Loops::Loop& loop : loops_.all()) {
      Vec<Extent>& writes = writes_[number++];
      for (const BlockId block : loop.blocks)
        for (const NodeId id : function_.body(block))
          if (const std::optional<Extent> written = written_by(function_, function_[id])) add_write(writes, *written);
      hoist_from(loop, writes);
      if (loop.outer != 0)
        for (const Extent& written : writes) add_write(writes_[loop.outer - 1], written);
    }
  }

 private:
  // A full list stands for all memory.
  static void add_write(Vec<Extent>& writes, const Extent& written) {
    const auto is_everything = [](const Extent& each) { return !each.base; };
    if (writes.size() < kMostWrites && (written.base || std::ranges::none_of(writes, is_everything)))
      writes.push_back(written);
  }

  void hoist_from(const Loops::Loop& loop, std::span<const Extent> writes) {
    header_ = loop.header;
    before_ = dominators_.immediate(header_);
    if (function_.ending(before_) != Op::Jump || function_[before_].edges[0].to != header_) return;
    const auto runs_each_turn = [&](BlockId block) {
      return std::ranges::all_of(shape_.arrivals(header_), [&](const Arrival& arrival) {
        return !loops_.closes(loop, arrival) || dominators_.dominates(block, arrival.from);
      });
    };
    u32 hoisted = 0;
    for (const BlockId block : loop.blocks) {
      if (!runs_each_turn(block)) continue;
      bool is_sure = block == header_;
      for (const NodeId id : Nodes(function_.body(block))) {
        const Node node = function_[id];
        const bool is_load = node.op == Op::Load && node.access().is_simple();
        const bool may_move =
            is_load ? may_move_load(node, writes, is_sure) : may_speculate(function_, node) && !folds_into_users(node);
        if (hoisted < kMostHoisted && node.block == block && may_move && has_invariant_operands(node, 0)) {
          move(id);
          ++hoisted;
        }
        is_sure &= !node.has(kHasEffect) || (node.op == Op::Store && node.access().is_simple()) ||
                   is_marker(function_.known(node));
      }
    }
    std::ranges::sort(left_);
    left_.resize(std::unique(left_.begin(), left_.end()) - left_.begin());
    while (!left_.empty()) {
      const BlockId block = left_.pop_back();
      Body& body = function_.body(block);
      body.resize(std::remove_if(body.begin(), body.end(), [&](NodeId id) { return function_[id].block != block; }) -
                  body.begin());
    }
  }

  bool folds_into_users(const Node& node) const { return cost_of(function_, node) == 0 || is_compare(node.op); }

  bool may_move_load(const Node& load, std::span<const Extent> writes, bool is_sure) const {
    const Extent extent = extent_of_access(function_, load);
    const u64 size = size_of_object(function_, extent.base).value_or(0);
    const bool exists =
        extent.size <= size && static_cast<u64>(extent.offset) <= size - extent.size && is_aligned(extent, load);
    const auto overlaps = [&](const Extent& written) { return aliases_.may_overlap(written, extent); };
    return (is_sure || exists) && writes.size() < kMostWrites && std::ranges::none_of(writes, overlaps);
  }

  // The alignment that a load states is a promise only where it runs.
  bool is_aligned(const Extent& extent, const Node& load) const {
    const Node& object = function_[extent.base];
    const auto align_of = [&](const Global& global) {
      return global.align != 0 ? global.align : function_.module.align_of(global.type);
    };
    const u64 align = object.op == Op::Alloca ? function_.graph.allocas[object.imm].align
                                              : align_of(function_.module[object.symbol().id]);
    return align >= load.access().align() && extent.offset % static_cast<i64>(load.access().align()) == 0;
  }

  bool is_outside(NodeId id) const {
    return !function_[id].block || !dominators_.dominates(header_, function_[id].block);
  }

  // Or they would be, once those that fold into their users had moved too.
  bool has_invariant_operands(const Node& node, unsigned depth) const {
    return std::ranges::all_of(function_.graph.args(node), [&](NodeId arg) {
      const Node& operand = function_[arg];
      return is_outside(arg) || (depth < kDeepestOperand && may_speculate(function_, operand) &&
                                 folds_into_users(operand) && has_invariant_operands(operand, depth + 1));
    });
  }

  void move(NodeId id) {
    for (const NodeId arg : function_.graph.args(id))
      if (!is_outside(arg)) move(arg);
    left_.push_back(function_[id].block);
    function_.insert_at_end(before_, id);
  }

  Function& function_;
  const Shape& shape_;
  const Dominators& dominators_;
  const Loops& loops_;
  const Aliases aliases_;
  Vec<Vec<Extent>> writes_;  // by loop, with those of the loops within
  Vec<BlockId> left_;        // that still list a node which has moved; an operand may come from a loop within
  BlockId header_, before_;
};

// Says whether it has added blocks instead, and so must be called again.
bool hoist_or_prepare(Function& function, const Shape& shape, bool may_prepare) {
  const Dominators dominators = dominators_of(function);
  const Loops loops(function, shape, dominators);
  if (may_prepare && add_preheaders(function, shape, loops)) return true;
  Hoister(function, shape, dominators, loops).run();
  return false;
}

}  // namespace

bool hoist_invariants(Function& function) {
  const Shape shape(function);
  if (!may_have_loops(function, shape)) return false;
  if (hoist_or_prepare(function, shape, true)) hoist_or_prepare(function, Shape(function), false);
  return true;
}

}  // namespace tessera::optimise
