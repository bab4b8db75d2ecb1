// A range as a graph, with a node for each operand and for each stretch between operands and block boundaries.
//
// For one register, the best nodes to keep in it are a minimum cut: uses pull towards the register, nodes where it is
// busy are barred, and each link that is cut costs a reload or a store.
#pragma once

#include "regalloc/allocation.h"
#include "regalloc/min_cut.h"

namespace tessera::regalloc {

class RangeGraph {
 public:
  static constexpr size_t kMostChoices = 32;
  static constexpr u32 kAnyReach = kNone;

  struct Node {
    Cost entering;  // what a register costs here, in reloads from outside the range
    Position from;
    Position to;
    VReg value;
    u32 uses_end;        // its uses follow those of the node before
    u32 free = 0;        // a bit for each of the class's choices that may hold it
    bool taken = false;  // it has a register
  };
  // What is saved by having a node in a register.
  struct Pull {
    Cost amount;
    u32 node;
    Reg only;  // if not None, no other register saves this
  };

  explicit RangeGraph(Allocation& state)
      : nodes(state.arena), pulls(state.arena), cut(state.arena), state_(state), entries_(state.arena) {}

  // A block that the value only passes through is left out, unless a use follows within `reach` positions.
  void build(const Range& range, std::span<const Choice> choices, u32 reach);
  // Those of the nodes from `first` to `last`.
  std::span<const Use> uses(u32 first, u32 last) const {
    const u32 begin = first == 0 ? 0 : nodes[first - 1].uses_end;
    return uses_.subspan(begin, nodes[last].uses_end - begin);
  }

  Vec<Node> nodes;  // in the order of their positions
  Vec<Pull> pulls;  // in the order of their nodes
  MinCut cut;       // with the same numbers for nodes
  bool has_loop = false;

 private:
  struct Exit {
    u32 stamp = 0;
    u32 node = 0;
  };

  void add_passage(VReg value, const Block& block);
  void add_part(VReg id, Position from, Position to, const Block& block);
  void add_node(Position to, VReg value, Cost link);
  void add_pulls(const Use& use, u32 node);
  void link_entries();
  void find_free(std::span<const Choice> choices, unsigned first_bit);
  Cost store_cost(Cost cost) const { return cost * store_share_ / kWhole; }

  static constexpr Cost kWhole = 8;

  Allocation& state_;
  std::span<const Use> uses_;
  WebId web_;
  Cost store_share_ = 0;   // of kWhole: how much of a store's cost is paid on leaving a register, and not before
  Vec<u32> entries_;       // nodes that start a block
  std::span<Exit> exits_;  // for each block, the node that ends it
  u32 stamp_ = 0;
  u32 next_use_ = 0;
  Position cursor_ = 0;
  bool linked_ = false;  // the next node continues the last
};

}  // namespace tessera::regalloc
