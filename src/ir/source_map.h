// How a function that has been read relates to its source code. It lies beside the graph and adds nothing to it, so
// it cannot change the code.
#pragma once

#include "ir/debug_node.h"
#include "support/arena.h"

namespace tessera {

using NodeId = Id<struct NodeTag>;

struct SourceLocation {
  static SourceLocation of(const DebugNode& location) {
    return {&location[Link::Scope], &location[Link::InlinedAt], static_cast<u32>(location[Number::Line]),
            static_cast<u32>(location[Number::Column])};
  }
  explicit operator bool() const { return static_cast<bool>(*scope); }

  const DebugNode* scope = &kNoDebugNode;
  const DebugNode* inlined_at = &kNoDebugNode;
  u32 line = 0;
  u32 column = 0;
};

// With neither, it is unknown.
struct DebugOperand {
  NodeId node;
  const DebugNode* constant = nullptr;
};

// A debug record, or a call of the intrinsic that it replaced.
struct DebugRecord {
  enum class Kind : u8 { Value, Declare, Assign, Label };  // an Assign has both a value and an address

  Kind kind = Kind::Value;
  u32 position = 0;                          // in the schedule, of the node that follows it
  const DebugNode* subject = &kNoDebugNode;  // a variable or a label
  const DebugNode* inlined_at = &kNoDebugNode;
  std::span<DebugOperand> operands;
  const DebugNode* expression = &kNoDebugNode;
  std::span<DebugOperand> address;
  const DebugNode* address_expression = &kNoDebugNode;
};

// What a node that lowering has removed would have held: `whole` + `dividend` / `divisor`, which leaves no remainder.
struct Derivation {
  struct Term {
    NodeId node;  // or none, for a constant
    i64 factor;
  };
  std::span<const Term> whole, dividend;
  i64 divisor;
  unsigned bits;
};

struct SourceMap {
  explicit SourceMap(Arena& arena) : locations(arena), records(arena), repurposed(arena), derivations(arena) {}

  const Derivation* derivation_of(NodeId id) const {
    return id.index < derivations.size() ? derivations[id.index] : nullptr;
  }

  // The nodes of the schedule from `first` to `end` come from `location`.
  void locate(u32 first, u32 end, const SourceLocation& location) {
    if (locations.size() == first && end == first + 1) [[likely]]
      return locations.push_back(location);
    locations.resize(first);
    locations.resize(end, location);
  }

  const DebugNode* subprogram = &kNoDebugNode;
  Vec<SourceLocation> locations;       // by position in the schedule, as far as any is known
  Vec<DebugRecord> records;            // by rising position
  Vec<NodeId> repurposed;              // nodes that lowering has made to hold something else
  Vec<const Derivation*> derivations;  // by node, as far as any has one
};

}  // namespace tessera
