#include "optimise/loops.h"

namespace tessera::optimise {

// Headers are taken in postorder, and the search back from a loop's latches steps over each loop that it meets.
Loops::Loops(Function& function, const Shape& shape, const Dominators& dominators)
    : dominators_(dominators), loops_(function.arena), innermost_(function.arena, function.graph.blocks.size()) {
  Vec<u32> outermost(function.arena, 1);  // so far, by number plus one
  Vec<BlockId> pending(function.arena);
  for (u32 i = shape.order.size(); i-- > 0;) {
    const BlockId header = shape.order[i];
    for (const Arrival& arrival : shape.arrivals(header))
      if (dominators.dominates(header, arrival.from)) pending.push_back(arrival.from);
    if (pending.empty()) continue;
    loops_.push_back({header, 0, Vec<BlockId>(function.arena)});
    const u32 number = innermost_[header] = loops_.size();
    outermost.push_back(number);
    while (!pending.empty()) {
      BlockId block = pending.pop_back();
      u32 inner = innermost_[block];
      while (outermost[inner] != inner) inner = outermost[inner] = outermost[outermost[inner]];
      if (inner == number) continue;
      if (inner == 0) {
        innermost_[block] = number;
      } else {
        loops_[inner - 1].outer = outermost[inner] = number;
        block = loops_[inner - 1].header;
      }
      for (const Arrival& arrival : shape.arrivals(block)) pending.push_back(arrival.from);
    }
  }
  for (const BlockId id : shape.order)
    if (innermost_[id] != 0) loops_[innermost_[id] - 1].blocks.push_back(id);
}

bool Loops::contains(const Loop& loop, BlockId block) const {
  const u32 number = &loop - loops_.data() + 1;
  u32 inner = innermost_[block];
  while (inner != 0 && inner < number) inner = loops_[inner - 1].outer;
  return inner == number;
}

bool may_have_loops(const Function& function, const Shape& shape) {
  const std::span<bool> is_passed = function.arena.array<bool>(function.graph.blocks.size());
  for (const BlockId id : shape.order) {
    is_passed[id.index] = true;
    if (std::ranges::any_of(function[id].edges, [&](const Edge& edge) { return is_passed[edge.to.index]; }))
      return true;
  }
  return false;
}

}  // namespace tessera::optimise
