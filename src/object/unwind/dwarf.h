// DWARF call frame information, as .eh_frame and .debug_frame hold it, or as assembler directives.
#pragma once

#include "object/relax.h"

namespace tessera::object {

// How a pointer is encoded: as the distance, in four bytes, to a word that holds it.
inline constexpr u8 kIndirectRelative = 0x9b;

void encode_unwind_step(const Architecture& architecture, StepPlace place, const UnwindStep& step,
                        std::string& program);

// Appends the step as a line of assembly.
void print_unwind_step(const UnwindStep& step, std::string& text);
void print_personality(std::string_view stub, std::string_view table, std::string& text);

struct UnwoundFunction {
  SymbolId start;  // a local symbol
  u64 size;
  std::span<const u8> program;
  SymbolId personality;  // if it has landing pads: a word with the routine's address,
  SymbolId table;        // and what the routine reads
  bool signs_with_second_key = false;
};

void add_unwind_table(ObjectFile& file, std::span<const UnwoundFunction> functions);
// The same for debuggers alone, which the program does not load.
void add_debug_frames(ObjectFile& file, std::span<const UnwoundFunction> functions);

}  // namespace tessera::object
