// Joins accesses to neighbouring bytes into one wider access, with a byte swap if their order needs it.
#pragma once

#include "lower/build/builder.h"

namespace tessera {

// `node` is an Or or an Add. Gives none unless it only puts together loads made from `first_current` on.
NodeId merge_loads(Lowering& lowering, const Node& node, NodeId first_current);

// Whether the second of two loads starts where the first ends.
bool are_adjacent_loads(const Lowering& lowering, const Node& first, const Node& second);

// The operands of one store that does the work of two plain ones, between which nothing touches memory.
struct MergedStore {
  NodeId value;
  NodeId address;
  Access access;
};
std::optional<MergedStore> merge_stores(Lowering& lowering, const Node& first, const Node& second);

}  // namespace tessera
