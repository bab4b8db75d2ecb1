// What the vector legaliser remembers about the nodes of one function. The tables grow on demand, so a function with no
// vectors pays nothing for them.
#pragma once

#include "lower/vector/vector.h"

namespace tessera::vectors {

class Caches {
 public:
  explicit Caches(Arena& arena) : origins_(arena), pairs_(arena) {}

  const VectorOrigin* origin(NodeId value) const { return value.index < origins_.size() ? origins_[value] : nullptr; }
  void set_origin(NodeId value, VectorOrigin* origin) {
    if (value.index >= origins_.size()) origins_.resize(value.index + 1);
    origins_[value] = origin;
  }
  // Of a value that has an origin.
  void set_uniform(NodeId value, NodeId lane) { origins_[value]->uniform = lane; }

  // The latest vector that was made of these two pieces, which may be out of reach by now; none if there is none.
  NodeId pair(NodeId low, NodeId high) const {
    return low.index < pairs_.size() && pairs_[low].high == high ? pairs_[low].whole : NodeId();
  }
  void set_pair(NodeId low, NodeId high, NodeId whole) {
    if (low.index >= pairs_.size()) pairs_.resize(low.index + 1);
    pairs_[low] = {high, whole};
  }

 private:
  struct Pair {
    NodeId high;
    NodeId whole;
  };

  Table<NodeId, VectorOrigin*> origins_;
  Table<NodeId, Pair> pairs_;  // by the first piece
};

}  // namespace tessera::vectors
