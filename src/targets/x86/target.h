#pragma once

#include "machine/target.h"

namespace tessera::x86 {

const Target& target();

}  // namespace tessera::x86
