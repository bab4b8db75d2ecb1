// Calls to memcmp and bcmp with a small constant size.
#pragma once

#include "lower/abi/calls.h"

namespace tessera {

// The result of a direct call, if it is one of those and is better made in line; otherwise none.
NodeId compare_in_line(Lowering& lowering, const CallOperands& call);

}  // namespace tessera
