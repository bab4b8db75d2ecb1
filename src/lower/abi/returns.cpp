// A function's own result.
#include <algorithm>

#include "lower/abi/calling_state.h"
#include "lower/abi/calls.h"

namespace tessera {

void lower_return(Lowering& lowering, NodeId value) {
  const Global& function = lowering.info.global;
  const CallingState& state = lowering.calling;
  const Convention& convention = *state.convention;
  Type type = value ? lowering.type_of(value) : kVoid;
  if (state.result_in_memory) {
    // llc promises no more than the stack's own alignment for the memory that it passes.
    const u32 align = std::min(lowering.module.align_of(type), lowering.info.policy.stack_align);
    lowering.store(value, state.result_address, Access::aligned(align));
    type = kVoid;
  }
  trace(lowering, lowering.info.policy.tracing.exit_routine);
  check_stack_guard(lowering);
  ResultPlaces result = place_result(lowering, convention, type, value, function.result_attrs);
  if (result.stacked != 0) convention.result_stack->push(lowering, result.parcels);
  if (state.result_address && type.is_void() && convention.returned_address != Reg::None)
    result.parcels.push_back({.reg = convention.returned_address, .value = state.result_address});
  if (state.error_cell) {
    const Type word = lowering.target.pointer;
    const NodeId error = lowering.load(word, state.error_cell, Access::aligned(word.store_bytes()));
    result.parcels.push_back({.reg = convention.swift.error, .value = error});
  }
  append_site(lowering, Op::Return, {}, result.parcels, {.stack_shift = static_cast<i32>(state.frame.popped_bytes)});
}

}  // namespace tessera
