// What is done to a source graph's inner loops just before it is lowered.
#pragma once

#include "analysis/inner_loops.h"
#include "lower/loop/loop_facts.h"

namespace tessera {

// Nodes of no block that must be lowered before a loop, and not where the loop first needs them.
struct Preparation {
  BlockId header;
  Nodes values;
};

// Strength reduction: see plan.h. `uses` counts those of each node, and is out of date if anything is returned.
std::span<const Preparation> reduce_strength(Graph& source, const InnerLoops& loops, const Dominators& dominators,
                                             Table<NodeId, u32>& uses, Type word, const LoopFacts& facts);

// Reassociates the sums that a loop carries, where that is allowed. Says whether it has.
bool shorten_chains(Graph& source, const InnerLoops& loops, const Table<NodeId, u32>& uses);

// Gives a SelectHint to each select on which a loop's next turn waits, and to each branch that seems unpredictable.
void weigh_choices(Graph& source, const InnerLoops& loops, const LoopFacts& facts);

}  // namespace tessera
