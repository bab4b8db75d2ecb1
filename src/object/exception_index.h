// The unwind tables of ARM's exception-handling ABI. They describe a function's frame only as it is at its calls.
#pragma once

#include <functional>

#include "object/object_file.h"

namespace tessera::object {

// The opcodes that undo a prologue with these steps.
std::span<const u8> encode_index_program(std::span<const UnwindStep> prologue, Arena& arena);

// Appends the directives that end a function.
void print_index_entry(bool unwinds, std::span<const u8> program, std::string& text);

// `start` is a local symbol at the function's first byte. `routine` gives the symbol of a library routine.
void add_index_entry(ObjectFile& file, SymbolId start, bool unwinds, std::span<const u8> program,
                     const std::function<SymbolId(std::string_view)>& routine);

}  // namespace tessera::object
