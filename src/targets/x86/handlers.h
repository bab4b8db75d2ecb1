// Interrupt handlers, and the attributes that have a function keep every register or none.
#pragma once

#include "targets/x86/lowering_hooks.h"

namespace tessera::TESSERA_MODE {

// For LoweringHooks::enter.
void choose_kept_registers(Lowering& lowering);

PlaceByval place_interrupt_frame;
PlaceArgument place_error_code;
inline constexpr RegisterRule kNoRegisters[] = {{kIntegerParcel, {}}, {kVectorParcel, {}}};

constexpr Convention for_interrupts(Convention made) {
  made.arguments = kNoRegisters;
  made.place = place_error_code;
  made.place_byval = place_interrupt_frame;
  made.makes_tail_calls = false;
  return made;
}

}  // namespace tessera::TESSERA_MODE
