#pragma once

#include "object/assembly_writer.h"

namespace tessera::object {

// An object for x86-64 Windows, as MinGW's linkers read it.
std::string write_coff(const ObjectFile& file);
AssemblyText write_coff_text(const ObjectFile& file);

}  // namespace tessera::object
