// For size: a function that often names one variable, several neighbours or one device reaches them from one address,
// which it makes once and keeps.
#pragma once

#include "lower/build/builder.h"

namespace tessera {

class SharedBases {
 public:
  explicit SharedBases(Lowering& lowering) : lowering_(lowering), bases_(lowering.arena) {}

  // In the entry block, from which placement sinks each base towards its uses.
  void make(const Graph& source, const Table<NodeId, u32>& uses);
  // Of an Address or a Const node of the source; none if it has no base.
  NodeId address(const Node& node) { return bases_.empty() ? NodeId() : from_base(node); }

 private:
  // An anchor's number, or a numbered address, and the distance from it.
  struct Place {
    u64 key;
    i64 offset;
  };
  struct Base {
    u64 key;
    NodeId node;
  };

  std::optional<Place> place_of(const Node& node) const;
  NodeId from_base(const Node& node);

  Lowering& lowering_;
  Vec<Base> bases_;  // by key
};

}  // namespace tessera
