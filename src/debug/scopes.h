// The tree of a function's scopes, and the line and the scope of each instruction.
#pragma once

#include <tsl/robin_map.h>

#include "debug/function_debug.h"

namespace tessera::debug {

// A scope or a variable, and the call that it was inlined at.
using Instance = std::pair<const DebugNode*, const DebugNode*>;
struct InstanceHash {
  size_t operator()(const Instance& key) const { return NodeHash()(key.first) + 3 * NodeHash()(key.second); }
};
using InstanceMap = tsl::robin_map<Instance, u32, InstanceHash>;

class ScopeTree {
 public:
  ScopeTree(Arena& arena, const DebugNode& subprogram) : scopes(arena, {{&subprogram, &kNoDebugNode, 0}}) {}

  // Adds it if it is new. Whatever is no scope counts as the function.
  u32 number_of(const DebugNode& scope, const DebugNode& inlined_at, u32 depth = 0);
  u32 number_of(const SourceLocation& location) {
    const Instance key(location.scope, location.inlined_at);
    if (key != latest_.first) latest_ = {key, number_of(*key.first, *key.second)};
    return latest_.second;
  }

  Vec<Scope> scopes;

 private:
  InstanceMap numbers_;
  std::pair<Instance, u32> latest_;
};

// An instruction with no origin or location has those of a neighbour here, if it has one.
struct Provenance {
  u32 origin = 0;
  u32 scope = 0;
  const SourceLocation* location = nullptr;
};

// Fills in the rows, the end and the scopes' ranges. The result has an element for each instruction.
std::span<const Provenance> trace_lines(const MachineFunction& function, ScopeTree& tree, Arena& kept,
                                        FunctionDebug& result);

}  // namespace tessera::debug
