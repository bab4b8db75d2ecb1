// GNU as names lines of a text that nobody sees. This finds the statements that they came from.
#pragma once

#include "finish/emit/emit.h"
#include "machine/diagnostic.h"
#include "object/assembly_writer.h"

namespace tessera {

bool has_assembler_error(std::string_view messages);

// Appends a diagnostic for each message. If the assembler has `failed`, at least one is an error.
void locate_assembler_messages(std::string_view messages, bool failed, const EmittedModule& emitted,
                               const object::ObjectFile& file, const object::AssemblyText& source,
                               std::vector<Diagnostic>& diagnostics);

}  // namespace tessera
