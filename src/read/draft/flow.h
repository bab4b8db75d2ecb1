// The order of a drafted function's blocks, and the phis that its variables need.
//
// A variable may need a phi in each block of the iterated dominance frontier of its sets. What it holds anywhere is
// then given by the nearest dominator that sets it or may have a phi, which a binary search finds. Phis are made only
// as gets ask for them, and as other phis do, so none is dead, and no variable costs time for blocks that it only
// lives through.
#pragma once

#include "ir/dominators.h"
#include "read/draft/draft.h"

namespace tessera::read {

class Flow {
 public:
  using PhiId = Id<struct PhiTag>;
  // What a variable holds: a step's result, or a phi's, or else zero.
  struct Source {
    StepId step;
    PhiId phi;
  };
  struct Phi {
    u32 variable;
    BlockRef block;
    std::span<Source> incoming;  // for each of the block's predecessors
    PhiId next;                  // in that block
    NodeId node;                 // for the reader
  };
  struct Block {
    Vec<BlockRef> predecessors;  // those that can be reached, each once
    Vec<BlockRef> frontier;
    PhiId first_phi;
    u32 stamp = 0;  // one more than the latest variable that has a mark here
    u32 mark = 0;   // of that variable
  };

  // Fails if a block that can be reached has no terminator.
  Flow(const Draft& draft, const Draft::Body& body, Arena& arena);

  bool dominates(BlockRef above, BlockRef below) const {
    return dominators_.dominates(BlockId(above.index), BlockId(below.index));
  }

  Vec<BlockRef> order;  // of the blocks that can be reached, each after its dominators
  Table<BlockRef, Block> blocks;
  Table<PhiId, Phi> phis;
  std::span<Source> sources;  // of each get, by its number

 private:
  // A block where a variable may change.
  struct Mark {
    BlockId block;
    StepId last_set;  // its operand
    bool is_join = false;
    PhiId phi;
  };
  // From this place in the dominator tree's preorder on, the nearest mark is this one, which may be null.
  struct Stretch {
    u32 first;
    Mark* mark;
  };
  struct Variable {
    Vec<Mark> marks;
    Vec<Stretch> stretches;  // empty until it is asked for
  };

  const Graph& outline(Graph& graph) const;
  void order_blocks();
  void find_frontiers();
  void resolve_gets();
  void add_joins(u32 variable);
  void find_stretches(Variable& variable);
  Mark* nearest_mark(u32 variable, BlockId block);
  Source phi_at(u32 variable, Mark& mark);
  Source at_end(u32 variable, BlockId block);
  Source at_start(u32 variable, BlockId block);

  const Table<StepId, Step>& steps_;
  const Draft::Body& body_;
  Arena& arena_;
  Graph outline_;  // only blocks and edges
  const Dominators dominators_;
  std::span<Variable> variables_;
};

}  // namespace tessera::read
