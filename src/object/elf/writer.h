#pragma once

#include "object/assembly_writer.h"

namespace tessera::object {

// A relocatable ELF file. No atom may be text.
std::string write_elf(const ObjectFile& file);
AssemblyText write_elf_text(const ObjectFile& file);

}  // namespace tessera::object
