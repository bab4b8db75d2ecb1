// Which instructions of the input each node comes from.
#pragma once

#include "explain/line.h"
#include "ir/statement.h"

namespace tessera::explain {

// An instruction's number is the position of its last node, as in DebugTrail::origins. Those of phis come after.
class Sources {
 public:
  explicit Sources(const DebugTrail& trail);

  // Before any question: the input's own text, where one instruction may have several nodes.
  std::vector<Line> number(std::span<const Statement> statements);
  // After placement: an instruction of which no node is left goes with its equal, or else with its users.
  void fold_vanished();

  std::vector<u32> of(const Graph& graph, NodeId id) const;

 private:
  u32 of_source(NodeId id) const { return id.index < positions_.size() ? numbers_[positions_[id.index]] : 0; }
  u32 of_lowered(NodeId id) const { return id.index < trail_.origins.size() ? numbers_[trail_.origins[id]] : 0; }
  void give_to_phis(NodeId lowered, u32 number);

  const DebugTrail& trail_;
  std::vector<u32> positions_;            // by source node
  std::vector<u32> numbers_;              // by position
  std::vector<std::vector<u32>> folded_;  // by lowered node
};

}  // namespace tessera::explain
