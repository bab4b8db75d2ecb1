// Pointer arithmetic as integer arithmetic, with the constant part added last so that an address mode can take it.
#pragma once

#include "lower/build/builder.h"

namespace tessera {

// base + sign-extended index * scale, on scalars or on vectors.
NodeId index_pointer(Lowering& lowering, NodeId base, NodeId index, i64 scale);

}  // namespace tessera
