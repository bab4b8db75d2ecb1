#pragma once

#include "finish/emit_hooks.h"

namespace tessera::x86 {

const EmitHooks& emit_hooks();

}  // namespace tessera::x86
