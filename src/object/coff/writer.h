#pragma once

#include "object/object_file.h"

namespace tessera::object {

// An object for x86-64 Windows, as MinGW's linkers read it.
std::string write_coff(const ObjectFile& file);

}  // namespace tessera::object
