// Which register units are in use at which positions, and by whom: a row of bits for each unit.
#pragma once

#include "machine/registers.h"
#include "support/arena.h"

namespace tessera::regalloc {

using Position = u32;
using RangeId = Id<struct RangeTag>;

// As much of a span as lies in its first word, for testing many rows quickly.
struct Probe {
  Probe(Position from, Position to)
      : bits(low_bits(to - from) << from % 64), word(from / 64), is_whole(word == (to - 1) / 64) {}
  bool meets(const u64* row) const { return (row[word] & bits) != 0; }

  u64 bits;
  u32 word;
  bool is_whole;
};

// Spans of positions are half open, and never empty.
class Occupancy {
 public:
  explicit Occupancy(Arena& arena) : arena_(arena) {}

  // Only `units` may be asked about afterwards.
  void prepare(UnitMask units, Position end);

  // Keeps every range out of `units` at one position. It takes effect with `finish_reserving`.
  void reserve(UnitMask units, Position at);
  // The same, for the many units that one call after another clobbers.
  void reserve_clobbers(UnitMask units, Position at);
  void finish_reserving();

  bool is_busy(unsigned unit, Position from, Position to) const { return any(rows_[unit].busy, from, to); }
  const u64* busy_row(unsigned unit) const { return rows_[unit].busy; }
  bool is_reserved(unsigned unit, Position from, Position to) const { return any(rows_[unit].reserved, from, to); }
  bool is_busy(UnitMask units, Position from, Position to) const {
    for (const unsigned unit : Units(units & units_)) {
      if (is_busy(unit, from, to)) return true;
    }
    return false;
  }

  void occupy(unsigned unit, Position from, Position to, RangeId owner) {
    Row& row = rows_[unit];
    if (row.owners == nullptr) row.owners = arena_.uninitialised<RangeId>(size_t{64} * words_);
    for (Position at = from; at < to; at = (at | 63) + 1) {
      const Probe part(at, to);
      row.busy[part.word] |= part.bits;
      row.starts[part.word] |= u64{1} << at % 64;
      row.owners[at] = owner;
    }
  }
  void release(unsigned unit, Position from, Position to);

  // Calls `visit` with each range in a span where nothing is reserved, perhaps repeatedly, while it returns true.
  template <class Visit>
  bool each_owner(unsigned unit, Position from, Position to, Visit visit) const {
    const Row& row = rows_[unit];
    for (u32 word = from / 64; word <= (to - 1) / 64; ++word) {
      const u64 busy = row.busy[word] & bits_in(word, from, to);
      if (busy == 0) continue;
      const u64 before = row.starts[word] & (busy ^ (busy - 1));
      for (u64 starts = (row.starts[word] & busy) | std::bit_floor(before); starts != 0; starts &= starts - 1) {
        if (!visit(row.owners[word * 64 + __builtin_ctzll(starts)])) return false;
      }
    }
    return true;
  }

 private:
  struct Row {
    u64* busy;        // reserved or owned
    u64* reserved;    // by a fixed operand or a clobber
    u64* starts;      // where an owner's segment starts, or enters a word
    RangeId* owners;  // set at each start
  };

  static u64 from_bit(Position from) { return ~u64{0} << from % 64; }
  static u64 below_bit(Position to) { return ~u64{0} >> (0 - to) % 64; }
  static u64 bits_in(u32 word, Position from, Position to) {
    return (word == from / 64 ? from_bit(from) : ~u64{0}) & (word == (to - 1) / 64 ? below_bit(to) : ~u64{0});
  }
  static bool any(const u64* bits, Position from, Position to) {
    u64 mask = from_bit(from);
    const u32 last = (to - 1) / 64;
    for (u32 word = from / 64; word != last; ++word) {
      if ((bits[word] & mask) != 0) return true;
      mask = ~u64{0};
    }
    return (bits[last] & mask & below_bit(to)) != 0;
  }
  void reserve_bits(UnitMask units, u32 word, u64 bits);

  Arena& arena_;
  Row* rows_ = nullptr;
  UnitMask units_ = 0;
  u32 words_ = 0;
  UnitMask clobbered_ = 0;  // at `clobber_bits_` of `clobber_word_`, and not yet in the rows
  u64 clobber_bits_ = 0;
  u32 clobber_word_ = 0;
};

}  // namespace tessera::regalloc
