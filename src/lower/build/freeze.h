#pragma once

#include "lower/build/builder.h"

namespace tessera {

// As Lowering::freeze, of the `value` that the source's node `operand` has become.
NodeId lower_freeze(Lowering& lowering, const Graph& source, NodeId operand, NodeId value);

}  // namespace tessera
