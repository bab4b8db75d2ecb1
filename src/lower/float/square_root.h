#pragma once

#include "lower/abi/calls.h"

namespace tessera {

// The result of a direct call, if it is to sqrt or sqrtf and an instruction can mostly do it; otherwise none.
NodeId square_root_in_line(Lowering& lowering, const CallOperands& call);

}  // namespace tessera
