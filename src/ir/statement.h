#pragma once

#include <string_view>

#include "support/bits.h"

namespace tessera {

// An instruction or a label as the input spells it, with any comments after it.
struct Statement {
  std::string_view text;
  bool is_label;
  u32 end;  // its nodes are those of the schedule before this position, that no earlier statement has
};

}  // namespace tessera
