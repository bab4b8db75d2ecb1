#include "regalloc/regalloc.h"

#include <optional>

#include "regalloc/allocation.h"
#include "regalloc/checker.h"

namespace tessera {

void allocate_registers(MachineFunction& function, WorkLimit limit) {
  using namespace regalloc;
  std::optional<Trace> trace;
  if (function.info.options.verify) trace.emplace(function);
  Allocation state(function, limit);
  number_steps(state);
  find_live_segments(state);
  coalesce(state);
  collect_uses(state);
  assign_registers(state);
  assign_slots(state);
  connect_holdings(state);
  rewrite_code(state, trace ? &*trace : nullptr);
  if (trace) check_allocation(function, *trace);
}

}  // namespace tessera
