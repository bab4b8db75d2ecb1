// The unwind tables of x86-64 Windows: .xdata, which describes each prologue, and its index .pdata.
#pragma once

#include "object/unwind/exception_index.h"

namespace tessera::object {

// For data: four bytes with a symbol's distance from the start of the image. ELF has no such relocation.
inline constexpr RelocType kImageRelative = 0xffff;

// Adds to a function's program a step of its prologue, which ends at this offset in the code.
void encode_prologue_step(u32 offset, const UnwindStep& step, std::string& program);
void print_prologue_step(const UnwindStep& step, std::string& text);

// The handler's table, if it has one, follows the function's entry.
void add_function_entry(ObjectFile& file, SymbolId start, std::span<const u8> program, Handler handler);

}  // namespace tessera::object
