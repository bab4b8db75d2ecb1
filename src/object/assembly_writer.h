#pragma once

#include "object/object_file.h"

namespace tessera::object {

// Whether the assembler reads these characters as one symbol's name, wherever they stand.
bool is_plain_name(std::string_view name);

// Appends a use of the symbol. Operands cannot hold every quoted name, so an odd name is used through a stand-in,
// which the writer declares.
void print_symbol(SymbolId id, std::string_view name, std::string& text);
inline constexpr std::string_view kStandInPrefix = ".Lref";

// As a string, in which any byte can be written.
void print_string(std::string_view bytes, std::string& text);

// Appends "+N", "-N" or nothing.
void print_addend(i64 addend, std::string& text);

struct AssemblyText {
  std::string text;
  std::vector<size_t> atom_starts;  // offsets in the text
};

// Text for GNU as.
AssemblyText write_assembly(const ObjectFile& file);

}  // namespace tessera::object
