#include "targets/x86/handlers.h"

#include "lower/abi/calling_state.h"
#include "support/error.h"

namespace tessera::TESSERA_MODE {
namespace {

constexpr u32 kCallAlign = 16;

size_t count_parameters(const Lowering& lowering) { return lowering.info.global.param_attrs.size(); }

void check_handler(const ArgumentPlacer& placer, NodeId value, bool is_expected) {
  if (value) fail("an interrupt handler cannot be called");
  if (!is_expected || count_parameters(placer.lowering()) > 2)
    fail("an interrupt handler takes a byval pointer to its frame, and perhaps an error code of one word");
}

// A processor aligns the stack only in 64-bit mode, and before it pushes any error code.
void enter_handler(Lowering& lowering) {
  FrameNeeds& frame = lowering.calling.frame;
  const bool has_error_code = count_parameters(lowering) == 2;
  frame.is_observed = true;
  frame.popped_bytes = has_error_code ? kWord : 0;
  if ((has_error_code || !kLongMode) && !lowering.info.global.attrs->naked) frame.stack_align = kCallAlign;
}

}  // namespace

// What the processor has pushed last lies where a call's return address would.
void place_interrupt_frame(ArgumentPlacer& placer, NodeId address, const ParamAttrs& /*attrs*/) {
  check_handler(placer, address, placer.parcels.empty());
  placer.take_stack(kWord, kWord);
  const i32 offset = count_parameters(placer.lowering()) == 2 ? 0 : -kWord;
  placer.parcels.push_back({.type = kPointer, .is_byval = true, .offset = static_cast<u32>(offset)});
}

void place_error_code(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& /*attrs*/) {
  check_handler(placer, value, placer.parcels.size() == 1 && type == kPointer);
  placer.parcels.push_back({.type = kPointer, .offset = static_cast<u32>(-kWord)});
}

void choose_kept_registers(Lowering& lowering) {
  const Global& function = lowering.info.global;
  CallingState& state = lowering.calling;
  const bool is_handler = function.convention == CallingConv::X86Interrupt;
  if (function.attrs->keeps_no_registers) state.registers.callee_saved &= unit(reg::rbp);
  if (!is_handler && !function.attrs->keeps_all_registers) return;
  const UnitMask all = state.convention->callee_saved | state.convention->clobbered;
  const bool has_vectors = lowering.is_legal(kI32.with_lanes(4));
  state.registers.callee_saved = all & (has_vectors ? all : unit(reg::xmm0) - 1) & ~state.result_registers;
  if (is_handler) enter_handler(lowering);
}

}  // namespace tessera::TESSERA_MODE
