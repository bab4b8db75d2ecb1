// A loop is a header and those of its descendants in the search that lead back to it. If it can be entered elsewhere
// too it is irreducible: it then counts for the order and the frequencies, but no block names it as its loop.
//
// Headers are tried in reverse preorder, so inner loops come first and each then stands for all its blocks. An edge
// into the side of a loop matters again only to a header above both its ends, so it is put aside until the first such
// block, and every edge is looked at no more than twice. If it comes from an ancestor it never matters again, since
// the search's own path from there leads into the loop too.
#include "analysis/flow.h"

#include <algorithm>

#include "analysis/frequencies.h"
#include "analysis/search.h"

namespace tessera {
namespace {

class LoopFinder {
 public:
  LoopFinder(Arena& arena, const DepthFirstSearch& search, Flow& flow)
      : search_(search),
        flow_(flow),
        states_(arena, flow.blocks.size()),
        put_aside_(arena),
        side_entries_(arena),
        pending_(arena) {
    for (u32 number = search.preorder.size(); number-- > 0;) find_loop(search.preorder[number]);
  }

  // How many blocks the loop holds, those of inner loops too.
  u32 size(BlockId header) const { return states_[header].size; }
  bool is_natural(BlockId header) const { return is_within(states_[header].outside, header); }
  bool found_irreducible() const { return found_irreducible_; }

 private:
  static constexpr u32 kNone = ~u32{0};

  // The least and the greatest of some blocks' numbers.
  struct Numbers {
    void add(Numbers more) { *this = {std::min(least, more.least), std::max(greatest, more.greatest)}; }

    u32 least = kNone;
    u32 greatest = 0;
  };
  struct State {
    BlockId merged_into;  // a header around it
    u32 size = 1;
    u32 side_entries = kNone;  // a list of those that the next loop around it has to absorb
    Numbers outside;           // of the blocks that lead into the side of its loop, or of an inner one
  };
  struct SideEntry {
    BlockId from;
    u32 next;
  };
  struct PutAside {
    bool operator<(const PutAside& other) const { return from > other.from; }

    u32 from;  // its number
    BlockId header;
  };

  bool is_within(Numbers numbers, BlockId header) const {
    return numbers.least >= search_[header].number && numbers.greatest <= search_[header].last_descendant;
  }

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
      const u32 number = search_[block].number;
      found_irreducible_ = true;
      states_[header].outside.add({number, number});
      if (number < search_[header].number) return;
      put_aside_.push_back({number, header});
      std::push_heap(put_aside_.begin(), put_aside_.end());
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

  // Gives the edges that have both ends below `block` to the loops that they now lead into.
  void take_up_side_entries(BlockId block) {
    while (!put_aside_.empty() && put_aside_[0].from <= search_[block].last_descendant) {
      std::pop_heap(put_aside_.begin(), put_aside_.end());
      const PutAside edge = put_aside_.pop_back();
      u32& list = states_[outermost(edge.header)].side_entries;
      side_entries_.push_back({search_.preorder[edge.from], list});
      list = side_entries_.size() - 1;
    }
  }

  void find_loop(BlockId header) {
    take_up_side_entries(header);
    for (const BlockId predecessor : search_[header].predecessors) {
      if (!search_.descends_from(predecessor, header)) continue;
      flow_.blocks[header].loop = header;
      absorb(header, predecessor);
    }
    while (!pending_.empty()) {
      const BlockId member = pending_.pop_back();
      for (const BlockId predecessor : search_[member].predecessors) absorb(header, predecessor);
      const State& inner = states_[member];
      for (u32 entry = inner.side_entries; entry != kNone; entry = side_entries_[entry].next)
        absorb(header, side_entries_[entry].from);
      states_[header].outside.add(inner.outside);
    }
  }

  const DepthFirstSearch& search_;
  Flow& flow_;
  Table<BlockId, State> states_;
  Vec<PutAside> put_aside_;  // a heap, with the least number on top
  Vec<SideEntry> side_entries_;
  Vec<BlockId> pending_;
  bool found_irreducible_ = false;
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

Flow plain_flow(const Graph& graph) {
  const DepthFirstSearch search(graph);
  Flow flow(graph);
  flow.order = search.reverse_postorder;
  for (u32 position = 0; const BlockId block : flow.order)
    flow.blocks[block] = {.dominator = flow.dominators.immediate(block),
                          .position = position++,
                          .frequency = 1,
                          .predecessors = search[block].predecessors};
  return flow;
}

Flow analyse_flow(Graph& graph) {
  const DepthFirstSearch search(graph);
  Flow flow(graph);
  const LoopFinder loops(graph.arena, search, flow);
  estimate_frequencies(graph, flow, order_blocks(graph.arena, search, loops, flow));
  if (loops.found_irreducible()) hide_irreducible_loops(loops, flow);
  return flow;
}

}  // namespace tessera
