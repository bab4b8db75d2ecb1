#include "regalloc/occupancy.h"

namespace tessera::regalloc {

void Occupancy::prepare(UnitMask units, Position end) {
  units_ = units;
  words_ = end / 64 + 1;
  rows_ = arena_.uninitialised<Row>(8 * sizeof(UnitMask));
  const size_t count = std::popcount(static_cast<u64>(units)) + std::popcount(static_cast<u64>(units >> 64));
  u64* bits = arena_.array<u64>(count * 3 * words_).data();
  for (const unsigned unit : Units(units)) {
    rows_[unit] = {bits, bits + words_, bits + size_t{2} * words_, nullptr};
    bits += size_t{3} * words_;
  }
}

void Occupancy::reserve_bits(UnitMask units, u32 word, u64 bits) {
  for (const unsigned unit : Units(units & units_)) {
    rows_[unit].busy[word] |= bits;
    rows_[unit].reserved[word] |= bits;
  }
}

void Occupancy::reserve(UnitMask units, Position at) { reserve_bits(units, at / 64, u64{1} << at % 64); }

void Occupancy::reserve_clobbers(UnitMask units, Position at) {
  if (units != clobbered_ || at / 64 != clobber_word_) {
    finish_reserving();
    clobbered_ = units;
    clobber_word_ = at / 64;
  }
  clobber_bits_ |= u64{1} << at % 64;
}

void Occupancy::finish_reserving() {
  reserve_bits(clobbered_, clobber_word_, clobber_bits_);
  clobber_bits_ = 0;
}

void Occupancy::release(unsigned unit, Position from, Position to) {
  const Row& row = rows_[unit];
  for (u32 word = from / 64; word <= (to - 1) / 64; ++word) {
    const u64 kept = ~bits_in(word, from, to);
    row.busy[word] &= kept | row.reserved[word];
    row.starts[word] &= kept;
  }
}

}  // namespace tessera::regalloc
