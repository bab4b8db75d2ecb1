#pragma once

#include "object/object_file.h"

namespace tessera::object {

// A relocatable ELF file. No atom may be text.
std::string write_elf(const ObjectFile& file);

}  // namespace tessera::object
