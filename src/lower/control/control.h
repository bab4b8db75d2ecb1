// The terminators that may become several blocks. Each function ends the current block, and copies the edges it uses.
#pragma once

#include "analysis/search.h"
#include "lower/build/builder.h"

namespace tessera {

// `edge` with arguments of its own.
inline Edge copy_edge(Arena& arena, const Edge& edge, float weight) {
  return {edge.to, weight, arena.copy<NodeId>(edge.args)};
}

// Both weights are zero if nothing is known.
void lower_branch(Lowering& lowering, NodeId condition, const Edge& if_true, const Edge& if_false);

// A select, or a branch if the hint says that it would be predicted. `operands` are the select's.
NodeId lower_choice(Lowering& lowering, Type type, std::span<const NodeId, 3> operands, SelectHint hint, u8 flags);

// If a branch's two ways soon meet, and both may be run whatever the condition: their edges into where they meet.
std::optional<std::array<const Edge*, 2>> short_ways(const Graph& source, const DepthFirstSearch& search,
                                                     std::span<const Edge> edges);

struct SwitchOperands {
  NodeId value;
  std::span<const SwitchCase> cases;  // with lowered values
  std::span<const Edge> edges;        // the default first
  bool default_is_unreachable = false;
};
void lower_switch(Lowering& lowering, const SwitchOperands& operands);

// The blocks whose addresses are taken, and the indirect jumps that lead to them.
class Labels {
 public:
  // Source blocks have the same numbers in the lowered graph.
  Labels(Lowering& lowering, const Graph& source, const DepthFirstSearch& search);

  // Call this once, in the entry block. It may leave the lowering in another.
  void anchor();
  NodeId address(BlockId block);
  void lower_jump(NodeId target, std::span<const Edge> edges);

 private:
  struct Label {
    u32 jumps = 0;    // how many lead here
    BlockId landing;  // the block that has the address
    SymbolId symbol;
  };

  Label& label(BlockId block);
  bool is_numbered(BlockId block) const;
  void lower_as_switch(NodeId target, std::span<const Edge> edges);

  Lowering& lowering_;
  const Graph& source_;
  const DepthFirstSearch& search_;
  Table<BlockId, Label> labels_;  // empty until one is needed
};

}  // namespace tessera
