#pragma once

#include "finish/frame/frame_hooks.h"

namespace tessera::TESSERA_MODE {

const FrameHooks& frame_hooks();

}  // namespace tessera::TESSERA_MODE
