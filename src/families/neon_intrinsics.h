// The NEON intrinsics that load and store, on both ARMs.
#pragma once

#include "lower/build/legalise.h"

namespace tessera {

// `family` is how the names of the target's own begin. Nothing if the intrinsic is none of those that it knows.
std::optional<NodeId> lower_neon_intrinsic(Lowering& lowering, const IntrinsicCall& call, std::string_view family);

}  // namespace tessera
