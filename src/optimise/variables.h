// Turns variables that are read and written anywhere into values.
//
// A variable gets a phi in each block of the iterated dominance frontier of its writes, if it is live there. After
// that, on a walk in dominator_order, its value is simply the latest that a dominating block gave it.
#pragma once

#include "optimise/shape.h"

namespace tessera::optimise {

using VariableId = Id<struct VariableTag>;

class Variables {
 public:
  Variables(Function& function, const Shape& shape, const Dominators& dominators);

  VariableId add(Type type) { return variables_.add({type}); }

  // First every read and write is noted, each block's together and in order.
  void note_read(VariableId id, BlockId block);
  void note_write(VariableId id, BlockId block);
  void place_phis();

  // Then comes the walk.
  struct Phi {
    VariableId variable;
    NodeId node;
  };
  std::span<const Phi> enter(BlockId block);  // gives the block's new phis
  NodeId value(VariableId id) {
    return variables_[id].value ? variables_[id].value : function_.undef(variables_[id].type);
  }
  void set(VariableId id, NodeId value);
  void leave();  // gives its edges their new arguments

 private:
  struct Link {
    BlockId block;
    u32 next;  // one more than a place in links_, or zero
  };
  struct Variable {
    Type type;
    NodeId value;
    u32 writes = 0, reads = 0;  // lists of blocks; a read counts only if it comes before the block's first write
  };
  struct BlockState {
    u32 frontier = 0;
    // Each holds one more than the number of the latest variable of which it is true.
    u32 writes = 0, is_live = 0, is_reached = 0;
    Vec<Phi> phis;
  };
  struct Change {
    VariableId variable;
    NodeId before;
    BlockId block;
  };

  bool starts_with(u32 list, BlockId block) const { return list != 0 && links_[list - 1].block == block; }
  void push(u32& list, BlockId block);
  void find_frontiers();
  void find_live_blocks(const Variable& variable, u32 stamp);
  void place_phis(VariableId id);

  Function& function_;
  const Shape& shape_;
  const Dominators& dominators_;
  Table<VariableId, Variable> variables_;
  Table<BlockId, BlockState> blocks_;
  Vec<Link> links_;
  Vec<BlockId> pending_, joins_;
  Vec<Change> changes_;
  BlockId block_;
};

}  // namespace tessera::optimise
