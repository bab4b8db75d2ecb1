// GNU as, for the inline assembly that Tessera does not encode itself.
#pragma once

#include "finish/emit/emit.h"
#include "machine/diagnostic.h"

namespace tessera {

using AssemblerArguments = std::span<const std::string>;

// Assembles the functions' pending statements in one run, and relaxes those functions. Returns false if the whole
// module has to go through text instead, which is also how errors in a statement come to be reported.
bool assemble_statements(const EmittedModule& emitted, AssemblerArguments arguments, Arena& kept);

// The object that the assembler makes of the file's text. If there is none, an error is among the diagnostics.
std::string assemble_module(const EmittedModule& emitted, const object::ObjectFile& file, AssemblerArguments arguments,
                            std::vector<Diagnostic>& diagnostics);

}  // namespace tessera
