// The text of one inline assembly statement, after allocation.
#pragma once

#include "finish/emit/emit_hooks.h"

namespace tessera {

// The text with its operands filled in and its dialect's alternatives chosen. `serial` counts the function's
// statements.
std::string expand_statement(EmitContext& context, const Inst& inst, u32 serial);

// Text that LLVM's assembler would take, as GNU's must have it. It ends in the usual dialect, whichever it switches to.
std::string for_gnu_assembler(std::string_view text, const EmitHooks& hooks);

// Expanded text, between the directives that its dialect needs.
std::string in_dialect(const EmitContext& context, const Inst& inst, std::string_view text);

// Encodes text that holds only comments, alignment and mnemonics without operands. Writes nothing if it holds more.
bool encode_simple_statement(std::string_view text, EmitContext& context);

// Whether the text has no directive whose effect reaches past its own bytes.
bool is_self_contained(std::string_view text);

}  // namespace tessera
