// What a kernel or a tracer finds beside a function: the bytes before its entry, and its places in the lists of sites.
#pragma once

#include "finish/format/sections.h"

namespace tessera {

Preface make_preface(const FunctionInfo& info, u32 align, Arena& kept);

// Adds the preface, which takes over the alignment of `code`. Gives the start of its room for a patch, if it has any.
object::SymbolId add_preface(const EmittedModule& emitted, const EmittedFunction& function, object::Atom& code,
                             object::ObjectFile& file);

struct ListedSymbols {
  object::SymbolId code_start;  // none in assembly text
  object::SymbolId patch_room;
};
void add_to_lists(const EmittedModule& emitted, const EmittedFunction& function, ListedSymbols symbols,
                  SectionChooser& sections, object::ObjectFile& file);

}  // namespace tessera
