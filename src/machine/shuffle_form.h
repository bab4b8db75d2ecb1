// What a target's shuffle instructions do, as the shared search needs to know it.
#pragma once

#include <array>

#include "ir/op.h"
#include "ir/type.h"
#include "machine/registers.h"

namespace tessera {

// One of the target's operations that only moves parts of vectors. Units are counted in memory order, through the first
// operand and then the second. Unit N of the result is `source[N]`; if bit N of `chosen` is set, the next field of the
// immediate operand, times `stride`, is added to that.
struct ShuffleForm {
  static constexpr i8 kZero = -2;
  static constexpr i16 kNoImmediate = -1;

  Op op;
  Type type;  // of the vector operands and the result
  u8 inputs;
  u8 unit;  // in bytes
  std::array<i8, 16> source;
  i16 immediate = kNoImmediate;  // an i32 operand after the vectors; the fields are added to it
  u8 chosen = 0;
  u8 field_bits = 0;
  u8 stride = 1;
  u8 cost = 1;  // in instructions
  Features features = 0;
};

}  // namespace tessera
