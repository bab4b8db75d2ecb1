// What memory is known to hold, on a walk in dominator_order.
//
// Each load and store leaves a fact: these bytes hold that value. A later load takes the latest fact about its address
// from a dominating block, and then searches back over every path to it for a write that may overlap. So a load with
// no such fact costs one lookup, and no search goes beyond a small budget.
#pragma once

#include "optimise/aliases.h"

namespace tessera::optimise {

class Memory {
 public:
  // An edge that the walk has dropped must lead to no block.
  Memory(Function& function, const Shape& shape, const Dominators& dominators);

  void enter(BlockId block);
  void leave();  // once the block has its new nodes

  // For each node that stays, in order.
  void pass(NodeId id);
  // A value that was stored or loaded at the same address and is still there, of any type that is no smaller.
  NodeId find(const Extent& extent);

 private:
  struct Fact {
    NodeId value;
    u64 size;
    BlockId block;
    u32 writes_before;  // in that block, and with its own
    u32 earlier;        // at the same address: one more than a place in facts_, or zero
  };
  struct BlockState {
    std::span<const Extent> writes;
    bool is_listed = false;
    u32 search = 0;  // the latest that reached it
  };
  struct Key {
    NodeId base;
    i64 offset;
    friend bool operator==(Key, Key) = default;
  };
  struct KeyHash {
    size_t operator()(Key key) const {
      return (key.base.index * 0x100000001B3U + key.offset) * 0x9E3779B97F4A7C15 >> 32;
    }
  };

  std::span<const Extent> writes_of(BlockId block);
  bool are_apart(std::span<const Extent> writes, const Extent& extent);
  bool still_holds(const Fact& fact, const Extent& extent);

  Function& function_;
  const Shape& shape_;
  const Dominators& dominators_;
  const Aliases aliases_;
  Table<BlockId, BlockState> blocks_;
  Vec<Fact> facts_;
  tsl::robin_map<Key, u32, KeyHash> latest_;
  BlockId block_;
  Vec<Extent> writes_;  // of the current block, so far
  Vec<BlockId> pending_;
  u32 searches_ = 0;
  i32 budget_ = 0;
};

// What a load from a constant variable gives; none if it is no such load. A pointer may be some bytes past `value`.
struct LoadedConstant {
  NodeId value;
  i64 offset = 0;
};
LoadedConstant load_constant(Function& function, const Extent& extent, Type type);

// What is known to lie from an address on.
struct ConstantBytes {
  u8 operator[](u64 index) const { return index < stored.size() ? stored[index] : 0; }

  std::span<const u8> stored;
  u64 size = 0;
};
ConstantBytes constant_bytes_from(const Function& function, NodeId address);

}  // namespace tessera::optimise
