#pragma once

#include "analysis/search.h"
#include "lower/build/builder.h"

namespace tessera {

// Gives the same memory to allocas whose lifetime markers show that they are never alive together.
class SharedAllocas {
 public:
  SharedAllocas(Lowering& lowering, const Graph& source, const DepthFirstSearch& search);

  // None for an alloca that must have memory of its own.
  NodeId address(const Node& alloca);

 private:
  struct Group;

  Lowering& lowering_;
  std::span<Group*> group_of_;  // by the alloca's number; empty if none shares
};

}  // namespace tessera
