// The sections that are only for the linker.
#pragma once

#include "finish/emit/emit.h"

namespace tessera {

void add_notes(const EmittedModule& emitted, object::ObjectFile& file);

}  // namespace tessera
