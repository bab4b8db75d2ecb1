// Copies of blocks.
//
// A block can be copied freely once no other block uses its values. So each value that another does use is first stored
// in a new alloca, and loaded where it is used. promote_allocas then makes the phis that join the copies.
#pragma once

#include "optimise/shape.h"

namespace tessera::optimise {

// What a copy of the block would cost; none if it cannot have one.
std::optional<u32> cost_of_copy(const Function& function, BlockId id);

// Makes each of these blocks keep its values to itself.
void isolate(Function& function, const Shape& shape, std::span<const BlockId> blocks);

// Of an isolated block. Nothing leads to the copy yet.
BlockId duplicate(Function& function, BlockId original);

// These two take the phis of `block` to be `args`, of which any may be none.
// The argument for a phi of that block, or else the node itself.
NodeId argument_for(const Function& function, BlockId block, Nodes args, NodeId id);
// The node's value, if that is a constant of at most 64 bits.
std::optional<i64> evaluate(const Function& function, BlockId block, Nodes args, NodeId id, unsigned depth = 0);

}  // namespace tessera::optimise
