// Checks that each access to memory in the machine code stands between the same effects as in the graph.
//
// An access has a time in its block: effect number k has 2k + 1, and a load that follows k effects has 2k. Times come
// from the graph as lowering left it, so placement is checked too. Selection only says which node it was working on.
#pragma once

#include "machine/tiles.h"

namespace tessera::check {

class AccessOrder {
 public:
  // Before placement.
  explicit AccessOrder(const Graph& lowered);

  // Right after selection. Checks the place of each load, and notes which instructions make which accesses.
  void learn(const MachineFunction& function);

  // With the frame, blocks may be copied, and plain accesses to different bytes may change places.
  enum class Leeway : u8 { None, Frame };
  // After any stage that keeps the blocks apart.
  void check(const MachineFunction& function, Leeway leeway) const;

 private:
  struct Timed {
    NodeId node;
    BlockId block;
    u32 time = 0;
    bool is_barrier = false;  // nothing may cross it, whatever the addresses
  };
  struct BlockFacts {
    u32 effects = 0;  // the terminator aside
    u32 entrances = 0;
    BlockId predecessor;
  };

  void count_entrances(const MachineFunction& function);
  void check_invariant_loads(const MachineFunction& function) const;
  bool is_valid_at(NodeId load, BlockId block, u32 time) const;
  void learn_tile(const MachineFunction& function, const Tile& tile, u32 time);
  bool may_exchange(const Timed& a, const Timed& b, Leeway leeway) const;

  const Graph& graph_;
  Table<NodeId, Timed> homes_;
  Table<BlockId, BlockFacts> blocks_;
  Vec<Vec<Timed>> accesses_;  // by reason
};

}  // namespace tessera::check
