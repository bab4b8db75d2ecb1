// What the choices about loops need to know of a machine.
#pragma once

#include "support/bits.h"

namespace tessera {

struct LoopFacts {
  // Addresses.
  u8 index_scales = 1;           // the factors, as bits, by which any access can multiply its index
  bool scales_by_size = false;   // an access can also multiply it by its own size
  bool displaces_index = false;  // an address can have both an index and a constant
  bool indexes_floats = true;    // floats and vectors have such addresses too
  bool steps_base = false;       // an access can add a constant to its base

  bool compares_in_branch = false;  // a branch can compare two registers
  u8 most_variables = 6;            // that there are likely to be registers for
  u8 float_select_cycles = 2;       // from an operand to the result, on a condition that is no comparison of floats
};

}  // namespace tessera
