// Splits a range that gets no register as a whole.
//
// The range becomes a graph, with a node for each use and for each stretch between uses and block boundaries. For one
// register, the best nodes to keep in it are a minimum cut: uses pull towards the register, nodes where it is busy
// are barred, and each link that is cut costs a reload or a store. The register that saves most takes its nodes, and
// the others then compete for the rest. That splits around calls, loops and cold code alike.
#pragma once

#include "regalloc/allocation.h"
#include "regalloc/min_cut.h"

namespace tessera::regalloc {

class Splitter {
 public:
  // The ranges that still need a register are added to `pending`.
  Splitter(Allocation& state, Vec<RangeId>& pending);

  void split(RangeId id);
  // Leaves the range in memory, but for the operands that need a register.
  void spill(RangeId id);

 private:
  struct Node {
    Position from;
    Position to;
    VReg value;
    u32 uses_end;       // its uses follow those of the node before
    Cost entering;      // what a register costs here, in reloads from outside the range
    u32 group = kNone;  // not kNone once it has a register
  };
  struct Pull {
    Cost amount;
    u32 node;
    Reg only;  // if not None, no other register saves this
  };
  struct Ends {
    u32 stamp = 0;
    u32 last = 0;  // the node that leaves the block
  };

  void retire(RangeId id);
  void build_graph();
  void add_part(const Segment& segment, Position from, Position to, const Block& block);
  void add_node(Position to, VReg value, Cost link);
  void add_pulls(const Use& use, u32 node);
  void link_entries();
  Cost store_cost(Cost cost) const { return static_cast<Cost>(static_cast<float>(cost) * store_share_); }

  void carve();
  Cost saving(const Choice& choice, Cost to_beat);
  void take(Reg reg);
  void make_piece(std::span<const u32> nodes, Reg reg);

  void cover_remaining_uses();
  void cover_run(u32 first, u32 last);
  void cover_use(const Use& use, VReg value);

  Allocation& state_;
  Vec<RangeId>& pending_;
  i64 work_;  // what the function may still spend on graphs

  Range range_;
  float store_share_ = 0;  // how much of a store's cost is paid when a register is left; the rest was paid before
  MinCut cut_;
  Vec<Node> nodes_;
  Vec<Pull> pulls_;
  Vec<u32> entries_;  // nodes that start a block
  std::span<Ends> ends_;
  u32 stamp_ = 0;
  u32 next_use_ = 0;
  Position cursor_ = 0;
  bool linked_ = false;  // the next node continues the last
  Vec<u32> chosen_;
  Vec<Cost> bounds_;
};

}  // namespace tessera::regalloc
