// Reads back what the assembler made.
#pragma once

#include <string_view>
#include <vector>

#include "object/architecture.h"

namespace tessera::object {

// The parts of a relocatable ELF file, which point into its bytes.
struct ElfContents {
  struct Reloc {
    u64 offset;
    i64 addend;  // beyond any that the field holds
    u32 symbol;
    RelocType type;
  };
  struct Section {
    std::string_view name;
    std::span<const u8> bytes;
    u64 align;
    std::vector<Reloc> relocs;  // by rising offset
  };
  struct Symbol {
    enum class Kind : u8 { Undefined, Section, Defined };
    std::string_view name;
    Kind kind;
    bool is_thread_local;
    u32 section;
  };

  std::vector<Section> sections;
  std::vector<Symbol> symbols;
};

// Fails unless the bytes start as an ELF file for this architecture does.
void check_elf_machine(std::string_view image, const Architecture& architecture);

// Fails unless the bytes are a sound file for this architecture.
ElfContents read_elf(std::string_view image, const Architecture& architecture);

}  // namespace tessera::object
