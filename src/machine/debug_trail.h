// What the stages leave behind, so that the final code can be related to its source. No stage decides anything by it.
//
// An instruction's `origin` is the position in the source graph's schedule that it comes from, plus one, or zero. Its
// `note` says which values it puts where.
#pragma once

#include <algorithm>

#include "ir/graph.h"
#include "machine/registers.h"

namespace tessera {

// Where a value can be: a register, a frame slot, or kFramePlace.
using Place = Id<struct PlaceTag>;
inline constexpr Place kFramePlace{index_of(Reg::None)};  // holds something while the frame's slots can be addressed
constexpr Place place_of(Reg reg) { return Place(index_of(reg)); }
constexpr Place place_of(SlotId slot) { return Place(kFramePlace.index + 1 + slot.index); }
constexpr bool is_register(Place place) { return place < kFramePlace; }
constexpr SlotId slot_at(Place place) { return SlotId(place.index - kFramePlace.index - 1); }

struct Effect {
  enum class Kind : u8 {
    Define,      // `to` has `value`, which is new
    Copy,        // `to` has what `from` has
    EnterFrame,  // the prologue ends
    LeaveFrame,  // an epilogue starts
  };
  Kind kind;
  Place to = {};
  Place from = {};
  VReg value = {};
};

struct FrameAddress {
  Reg base = Reg::None;
  i64 offset = 0;
};

// Why an instruction is there, for the explorer and the checker. Selection gives each instruction a reason of its own.
struct Reason {
  NodeId root;  // of the tile
  NodeId user;  // the same, but for a constant or an address: then the node beside which it is made
  u16 rule = 0;
  u16 opcode = 0;      // that the rule chose
  u32 joined[2] = {};  // if not zero, it only stands for these two
};

struct DebugTrail {
  DebugTrail(const Graph& read, const Graph& made)
      : source(read),
        lowered(made),
        lowered_as(read.arena),
        origins(read.arena),
        values(read.arena),
        values_in_slots(read.arena),
        renamed(read.arena),
        slots(read.arena),
        reasons(read.arena),
        repeated_as(read.arena),
        notes_(read.arena, size_t{1}) {}

  std::span<const Effect> operator[](u32 note) const { return notes_[note]; }
  // A new note, with the effects of `note` and then these.
  u32 add(u32 note, std::span<const Effect> effects) {
    if (!follows_values || effects.empty()) return note;
    const std::span<const Effect> earlier = notes_[note];
    Effect* all = source.arena.uninitialised<Effect>(earlier.size() + effects.size());
    std::ranges::copy(effects, std::ranges::copy(earlier, all).out);
    notes_.push_back({all, earlier.size() + effects.size()});
    return notes_.size() - 1;
  }
  u32 add(u32 note, const Effect& effect) { return add(note, {&effect, 1}); }
  u32 join(u32 first, u32 second) { return first == 0 ? second : add(first, notes_[second]); }
  u32 add(const Reason& reason) {
    reasons.push_back(reason);
    return reasons.size() - 1;
  }
  u32 join_reasons(u32 first, u32 second) {
    if (first == 0 || second == 0 || first == second) return std::max(first, second);
    return add(Reason{.joined = {first, second}});
  }
  // Calls `visit` with each reason that `origin` stands for.
  template <class Visit>
  void each_reason(u32 origin, Visit visit) const {
    for (; reasons[origin].joined[0] != 0; origin = reasons[origin].joined[0])
      each_reason(reasons[origin].joined[1], visit);
    if (origin != 0) visit(origin);
  }
  void rename(VReg gone, VReg kept) {
    if (renamed.size() <= gone.index) renamed.resize(gone.index + 1);
    renamed[gone] = kept;
  }

  const Graph& source;
  const Graph& lowered;
  bool follows_values = false;                   // if not, every variable is in the frame, and there are no notes
  Table<NodeId, NodeId> lowered_as;              // by source node
  Table<NodeId, u32> origins;                    // by lowered node
  Table<NodeId, VReg> values;                    // likewise, for those that got a register
  Table<NodeId, SlotId> values_in_slots;         // with reasons: for those of a class that has no registers
  Table<VReg, VReg> renamed;                     // as far as any has been
  Table<SlotId, FrameAddress> slots;             // with no base for one that the frame leaves out
  Vec<Reason> reasons;                           // if there are any, an instruction's `origin` is an index here
  Vec<std::pair<BlockId, BlockId>> repeated_as;  // a loop's header that became a preheader, and the new header
  u64 locals_depth = 0;                          // see Frame

 private:
  Vec<std::span<const Effect>> notes_;
};

}  // namespace tessera
