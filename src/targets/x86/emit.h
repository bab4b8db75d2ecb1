#pragma once

#include "finish/emit_hooks.h"

namespace tessera::x86 {

const EmitHooks& emit_hooks();

// Relaxable branches to an Edge operand. `condition` is the low four bits of the opcode.
void encode_jump(EmitContext& context, const Operand& edge);
void encode_branch(EmitContext& context, unsigned condition, const Operand& edge);

}  // namespace tessera::x86
