// What is known of each bit of an integer, found on demand to a bounded depth and then remembered.
//
// It never relies on a node's poison flags, since sharing may take them away later.
#pragma once

#include "analysis/search.h"

namespace tessera {

struct KnownBits {
  u64 zeros = 0;
  u64 ones = 0;
};

class BitAnalysis {
 public:
  // With a search of the graph, it looks through phis too.
  explicit BitAnalysis(const Graph& graph, const DepthFirstSearch* search = nullptr)
      : graph_(graph), search_(search), index_(graph.arena), facts_(graph.arena) {}
  // A phi whose imm is not zero then has the facts of node imm - 1 there, if that is as wide.
  void learn_phis_from(BitAnalysis& source) { source_ = &source; }

  // Of a scalar integer of at most 64 bits; nothing is known above its width, or of any other type.
  KnownBits known(NodeId id) { return facts(id, 0).known; }
  // How many top bits are equal, at least one.
  unsigned sign_bits(NodeId id) { return facts(id, 0).sign_bits; }
  void assume(NodeId id, KnownBits known, unsigned sign_bits);

  struct Facts {
    KnownBits known;
    unsigned sign_bits = 1;
  };

 private:
  Facts facts(NodeId id, unsigned depth);
  Facts derive(const Node& node, unsigned depth);
  Facts of_phi(NodeId id, unsigned depth);
  Facts remember(NodeId id, Facts found);

  const Graph& graph_;
  const DepthFirstSearch* search_;
  BitAnalysis* source_ = nullptr;
  Table<NodeId, u32> index_;  // one more than the place in facts_, or zero
  Vec<Facts> facts_;
};

}  // namespace tessera
