#pragma once

#include "machine/target.h"
#include "machine/target_entry.h"

namespace tessera::riscv {

const Target& target();
std::span<const TargetEntry> entries();

}  // namespace tessera::riscv
