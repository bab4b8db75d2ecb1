#pragma once

#include <span>

#include "machine/shuffle_form.h"

namespace tessera::TESSERA_MODE {

// The shuffles of vector_shuffle.tess, in the order in which the search should try them.
std::span<const ShuffleForm> shuffle_forms();

}  // namespace tessera::TESSERA_MODE
