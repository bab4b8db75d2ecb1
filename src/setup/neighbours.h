#pragma once

#include <vector>

#include "machine/policy.h"

namespace tessera {

// Lays small variables side by side, in runs that a short displacement spans. The result is by global.
std::vector<Neighbour> find_neighbours(const Module& module, const CodeOptions& options);

}  // namespace tessera
