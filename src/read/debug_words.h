#pragma once

#include <optional>
#include <string_view>

#include "support/bits.h"

namespace tessera::read {

// The number behind a word of debug metadata, such as DW_TAG_member or DIFlagVirtual.
std::optional<u64> debug_word(std::string_view word);

}  // namespace tessera::read
