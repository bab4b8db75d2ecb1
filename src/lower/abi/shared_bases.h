// A function that uses several neighbouring variables reaches them from one address.
#pragma once

#include "lower/build/builder.h"

namespace tessera {

class SharedBases {
 public:
  explicit SharedBases(Lowering& lowering) : lowering_(lowering), bases_(lowering.arena) {}

  // In the entry block, from which placement sinks each base towards its uses.
  void make(const Graph& source);
  // As lower_address.
  NodeId address(SymbolRef symbol);

 private:
  struct Base {
    SymbolId anchor;
    NodeId node;
  };

  Lowering& lowering_;
  Vec<Base> bases_;  // by anchor
};

}  // namespace tessera
