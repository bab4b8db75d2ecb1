// A loop is a header and those of its descendants in the search that lead back to it. If it can be entered elsewhere
// too it is irreducible: it then counts for the order and the frequencies, but no block names it as its loop.
#include "analysis/flow.h"

#include "analysis/frequencies.h"
#include "analysis/search.h"

namespace tessera {
namespace {

class LoopFinder {
 public:
  LoopFinder(Arena& arena, const DepthFirstSearch& search, Flow& flow)
      : search_(search), flow_(flow), states_(arena, flow.blocks.size()), side_entries_(arena), pending_(arena) {
    for (u32 number = search.preorder.size(); number-- > 0;) find_loop(search.preorder[number]);
  }

  // How many blocks the loop holds, those of inner loops too.
  u32 size(BlockId header) const { return states_[header].size; }
  bool is_natural(BlockId header) const { return states_[header].side_entry_count == 0; }
  bool found_irreducible() const { return !side_entries_.empty(); }

 private:
  struct State {
    BlockId merged_into;  // a header around it
    u32 size = 1;
    u32 first_side_entry = 0;  // the blocks outside a header's loop that lead to its other blocks
    u32 side_entry_count = 0;
  };

  BlockId outermost(BlockId block) {
    BlockId root = block;
    while (states_[root].merged_into) root = states_[root].merged_into;
    while (block != root) {
      const BlockId next = states_[block].merged_into;
      states_[block].merged_into = root;
      block = next;
    }
    return root;
  }

  // `block` leads into the loop.
  void absorb(BlockId header, BlockId block) {
    if (!search_.descends_from(block, header)) {
      side_entries_.push_back(block);
      return;
    }
    const BlockId member = outermost(block);
    if (member == header) return;
    states_[member].merged_into = header;
    states_[header].size += states_[member].size;
    BlockFlow& facts = flow_.blocks[member];
    (facts.loop ? facts.outer_loop : facts.loop) = header;
    pending_.push_back(member);
  }

  void find_loop(BlockId header) {
    const u32 first_side_entry = side_entries_.size();
    for (const BlockId predecessor : search_[header].predecessors) {
      if (!search_.descends_from(predecessor, header)) continue;
      flow_.blocks[header].loop = header;
      absorb(header, predecessor);
    }
    while (!pending_.empty()) {
      const BlockId member = pending_.pop_back();
      for (const BlockId predecessor : search_[member].predecessors) absorb(header, predecessor);
      const State& inner = states_[member];
      for (const BlockId entry : side_entries_.slice(inner.first_side_entry, inner.side_entry_count))
        absorb(header, entry);
    }
    states_[header].first_side_entry = first_side_entry;
    states_[header].side_entry_count = side_entries_.size() - first_side_entry;
  }

  const DepthFirstSearch& search_;
  Flow& flow_;
  Table<BlockId, State> states_;
  Vec<BlockId> side_entries_;
  Vec<BlockId> pending_;
};

// Each loop takes a run of positions where its header stands. Gives the end of each run.
Table<BlockId, u32> order_blocks(Arena& arena, const DepthFirstSearch& search, const LoopFinder& loops, Flow& flow) {
  Table<BlockId, u32> next_in_loop(arena, flow.blocks.size());
  u32 next_outside = 0;
  flow.order.resize(search.preorder.size());
  for (const BlockId block : search.reverse_postorder) {
    BlockFlow& facts = flow.blocks[block];
    const bool is_header = facts.loop == block;
    const BlockId around = is_header ? facts.outer_loop : facts.loop;
    u32& next = around ? next_in_loop[around] : next_outside;
    facts.position = next;
    facts.loop_depth = (around ? flow[around].loop_depth : 0) + (is_header ? 1 : 0);
    facts.dominator = flow.dominators.immediate(block);
    facts.predecessors = search[block].predecessors;
    flow.order[next] = block;
    next_in_loop[block] = next + 1;
    next += loops.size(block);
  }
  return next_in_loop;
}

void hide_irreducible_loops(const LoopFinder& loops, Flow& flow) {
  for (const BlockId block : flow.order) {
    BlockFlow& facts = flow.blocks[block];
    if (facts.loop != block) {
      if (facts.loop) facts.loop = flow[facts.loop].loop;
      continue;
    }
    if (facts.outer_loop) facts.outer_loop = flow[facts.outer_loop].loop;
    if (loops.is_natural(block)) continue;
    facts.loop = facts.outer_loop;
    facts.outer_loop = {};
  }
}

}  // namespace

Flow analyse_flow(Graph& graph) {
  const DepthFirstSearch search(graph);
  Flow flow(graph);
  const LoopFinder loops(graph.arena, search, flow);
  estimate_frequencies(graph, flow, order_blocks(graph.arena, search, loops, flow));
  if (loops.found_irreducible()) hide_irreducible_loops(loops, flow);
  return flow;
}

}  // namespace tessera
