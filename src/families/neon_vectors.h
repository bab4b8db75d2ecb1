// How vectors are passed on both ARMs, whose registers also have halves of 64 bits.
#pragma once

#include "lower/abi/cutter.h"

namespace tessera {

// For Cutting::plan_vector.
VectorPlan plan_neon_vector(Type vector);

}  // namespace tessera
