// The options of llc that change nothing here. Each is taken with the values under which our code is already what was
// asked for, and refused with any other.
#pragma once

#include <string_view>

namespace tessera {

struct LlcOption {
  std::string_view names;  // separated by spaces
  bool takes_value;
  std::string_view values;  // likewise; "*" is any. A switch has "true" and "false"

  bool allows(std::string_view value) const;
};

// Null if it is none of them.
const LlcOption* find_llc_option(std::string_view name);

}  // namespace tessera
