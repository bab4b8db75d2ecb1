#include <array>

#include "lower/abi/addresses.h"
#include "lower/abi/calling_state.h"
#include "lower/abi/calls.h"
#include "lower/hooks.h"

namespace tessera {

// Some ABIs' mcount finds the return address for itself, and ignores the argument.
void call_profiler(Lowering& lowering, std::string_view routine) {
  if (routine.starts_with("llvm.")) {
    lower_intrinsic(lowering, {.name = routine});
    return;
  }
  const NodeId depth = lowering.constant(kI32, 0);
  const IntrinsicCall question{.name = "llvm.returnaddress", .type = lowering.target.pointer, .args = {&depth, 1}};
  const NodeId caller = lowering.target.lowering->own_intrinsic(lowering, question).value_or(NodeId());
  if (!routine.ends_with("_enter") && !routine.ends_with("_exit")) {
    call_library(lowering, routine, kVoid, {&caller, 1});
    return;
  }
  call_library(lowering, routine, kVoid, std::array{lower_address(lowering, {lowering.info.symbol}), caller});
}

}  // namespace tessera
