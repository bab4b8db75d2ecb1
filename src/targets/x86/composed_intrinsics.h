// The tables of lower/intrinsic/composed.h. Each is in the file of its name.
#pragma once

#include "lower/intrinsic/composed.h"
#include "mode.h"

namespace tessera::TESSERA_MODE {

std::span<const intrinsics::Composed> old_intrinsics();
std::span<const intrinsics::Composed> mmx_intrinsics();

// Sets the frame pointer's register, which the function then has.
void set_frame_pointer(Lowering& lowering, NodeId value);

}  // namespace tessera::TESSERA_MODE
