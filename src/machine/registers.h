// Two registers interfere when they share a unit, which covers aliases, pairs and tuples alike.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "support/id.h"

namespace tessera {

enum class Reg : u8 { None = 255 };
enum class RegClassId : u8 { None = 255 };
using VReg = Id<struct VRegTag>;
using UnitMask = u128;
using Features = u64;  // a bit for each feature that the target's description declares

constexpr unsigned index_of(Reg reg) { return static_cast<unsigned>(reg); }
constexpr unsigned index_of(RegClassId id) { return static_cast<unsigned>(id); }

// The numbers of the units in a mask, for a loop.
class Units {
 public:
  explicit Units(UnitMask mask) : low_(static_cast<u64>(mask)), high_(static_cast<u64>(mask >> 64)) {}
  Units begin() const { return *this; }
  std::nullptr_t end() const { return nullptr; }
  bool operator!=(std::nullptr_t) const { return (low_ | high_) != 0; }
  unsigned operator*() const { return low_ != 0 ? __builtin_ctzll(low_) : 64 + __builtin_ctzll(high_); }
  void operator++() {
    if (low_ != 0)
      low_ &= low_ - 1;
    else
      high_ &= high_ - 1;
  }

 private:
  u64 low_;
  u64 high_;
};

struct RegInfo {
  UnitMask units;
  std::string_view name;
  u8 encoding;
  u16 dwarf;
  std::span<const Reg> parts;  // Operand::part counts these from one
};

struct RegClass {
  std::string_view name;
  // In the order to try them. A class with none keeps each value in a frame slot, and the allocator never sees it.
  std::span<const Reg> registers;
  u64 members[4];                        // a bit for each register
  std::span<const RegClassId> overlaps;  // for each class, the one that holds the registers common to both

  bool contains(Reg reg) const { return (members[index_of(reg) / 64] >> index_of(reg) % 64 & 1) != 0; }
};

}  // namespace tessera
