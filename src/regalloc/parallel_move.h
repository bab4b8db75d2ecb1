// Turns moves that happen all at once into instructions, whether or not a register is free. None touches the flags.
#pragma once

#include "machine/target.h"
#include "regalloc/occupancy.h"

namespace tessera::regalloc {

struct Allocation;
class Trace;

// A register, a slot, or, as a source only, an instruction that makes the value again.
struct Location {
  static Location in(Reg reg, VRegInfo info) { return {.info = info, .reg = reg}; }
  static Location in(SlotId slot, VRegInfo info) { return {.index = slot.index, .info = info}; }
  static Location made_by(const Inst* remat, VReg value, VRegInfo info) { return {remat, value.index, info}; }

  bool is_register() const { return reg != Reg::None; }
  bool is_slot() const { return reg == Reg::None && remat == nullptr; }
  Place place() const { return is_register() ? place_of(reg) : is_slot() ? place_of(slot()) : Place(); }
  SlotId slot() const { return SlotId(index); }
  bool is_same(const Location& other) const { return reg == other.reg && index == other.index && remat == other.remat; }

  const Inst* remat = nullptr;
  u32 index = 0;  // of the slot, or of the value that is made
  VRegInfo info;
  Reg reg = Reg::None;
};

struct Move {
  Location to;
  Location from;
};

class ParallelMover {
 public:
  ParallelMover(Allocation& state, Trace* trace);

  // No two moves may have overlapping destinations.
  void add(const Move& move);
  bool empty() const { return moves_.empty(); }
  std::span<const Move> moves() const { return {moves_.data(), moves_.size()}; }
  void discard() { moves_.clear(); }
  // Appends the instructions to `block`. A register that is free at both positions may be used on the way.
  void flush(BlockId block, Position before, Position after);

 private:
  // A register unit or a slot.
  struct Cell {
    u32 readers = 0;
    u32 writer = ~u32{0};
  };

  template <class Visit>
  void each_cell(const Location& location, Visit visit);
  bool are_independent() const;
  void order_moves();
  bool is_ready(const Move& move);
  void release(const Location& source);
  void break_cycle(Move& move);

  void emit(const Move& move);
  bool emit_direct(const Location& to, const Location& from);
  void emit_through_borrowed(const Move& move);
  Reg free_register(RegClassId reg_class);
  SlotId temporary_slot(u32 bytes);

  Allocation& state_;
  Trace* trace_;
  Vec<Move> moves_;
  Vec<Cell> cells_;
  Vec<u32> ready_;
  Vec<SlotId> temporaries_;
  std::span<u8> widest_;  // for each class, the most bytes that a value has
  BlockId block_;
  Position before_ = 0;
  Position after_ = 0;
};

}  // namespace tessera::regalloc
