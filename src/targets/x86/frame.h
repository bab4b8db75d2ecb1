#pragma once

#include "finish/frame_hooks.h"

namespace tessera::x86 {

const FrameHooks& frame_hooks();

}  // namespace tessera::x86
