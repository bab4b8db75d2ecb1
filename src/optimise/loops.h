// The natural loops of a function. A cycle with several entries is none.
#pragma once

#include "optimise/shape.h"

namespace tessera::optimise {

class Loops {
 public:
  struct Loop {
    BlockId header;
    u32 outer = 0;        // one more than its number, or zero
    Vec<BlockId> blocks;  // in reverse postorder, and without those of the loops within
  };

  Loops(Function& function, const Shape& shape, const Dominators& dominators);

  // Inner loops come before those around them.
  std::span<const Loop> all() const { return loops_; }
  bool contains(const Loop& loop, BlockId block) const;
  bool closes(const Loop& loop, const Arrival& arrival) const {
    return dominators_.dominates(loop.header, arrival.from);
  }

 private:
  const Dominators& dominators_;
  Vec<Loop> loops_;
  Table<BlockId, u32> innermost_;  // one more than its number, or zero
};

// Quicker than finding them.
bool may_have_loops(const Function& function, const Shape& shape);

}  // namespace tessera::optimise
