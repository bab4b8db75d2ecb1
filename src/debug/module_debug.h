// Writes a module's debug information. It is one compile unit, even if the module was linked from several.
#pragma once

#include "debug/function_debug.h"
#include "debug/section.h"

namespace tessera::debug {

// Null if no unit asks for debug information.
const DebugNode* primary_unit(const Module& module);

struct PlacedFunction {
  const FunctionDebug* debug;
  SymbolId global;
  object::AtomId atom;
  std::span<const u32> labels;  // from its first: offsets in the atom's bytes, or in its text
  object::SymbolId start;       // in an object
  std::string label_prefix;     // in text: a label's name is this and its number
};

// `symbols` is by global; one that is not defined in the file has no location.
void write_debug(const Module& module, std::span<const PlacedFunction> functions,
                 std::span<const object::SymbolId> symbols, bool is_text, object::ObjectFile& file);

}  // namespace tessera::debug
