// The unwind tables of ARM's exception-handling ABI. They describe a function's frame only as it is at its calls.
#pragma once

#include <functional>

#include "object/object_file.h"

namespace tessera::object {

// The opcodes that undo a prologue with these steps.
std::span<const u8> encode_index_program(std::span<const UnwindStep> prologue, Arena& arena);

// Appends the directives that end a function.
void print_index_entry(bool unwinds, std::span<const u8> program, std::string_view handler, std::string& text);

// A personality routine, if there is one, and its data. Each relocation in them is of a type that is caught.
struct Handler {
  SymbolId personality;
  Atom table;
};

// `start` is a local symbol at the function's first byte. `routine` gives the symbol of a library routine.
void add_index_entry(ObjectFile& file, SymbolId start, bool unwinds, std::span<const u8> program,
                     const Handler& handler, const std::function<SymbolId(std::string_view)>& routine);

}  // namespace tessera::object
