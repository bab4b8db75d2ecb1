#pragma once

#include "finish/emit/emit_hooks.h"

namespace tessera::TESSERA_MODE {

// As EmitHooks::print_asm_operand, with GCC's modifiers.
bool print_asm_operand(const EmitContext& context, const AsmReference& reference, std::string& text);

}  // namespace tessera::TESSERA_MODE
