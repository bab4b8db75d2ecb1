// GNU as, for the inline assembly that Tessera does not encode itself.
#pragma once

#include "finish/emit.h"

namespace tessera {

// Assembles the functions' pending statements in one run, and relaxes those functions. Returns false if the whole
// module has to go through text instead, which is also how errors in a statement come to be reported.
bool assemble_statements(const EmittedModule& emitted, Arena& kept);

// The object that the assembler makes of the file's text.
std::string assemble_module(const object::ObjectFile& file, const EmitHooks& hooks, std::vector<std::string>& warnings);

}  // namespace tessera
