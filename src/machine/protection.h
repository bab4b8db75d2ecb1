// What a function is asked to do for its own safety, and for the tools that watch it run.
#pragma once

#include <string_view>

#include "support/bits.h"

namespace tessera {

// Which scratch registers it clears as it leaves.
struct Zeroing {
  bool is_on = false;
  bool only_used = false;
  bool only_general = false;
};

struct Hardening {
  bool is_on = false;  // any of the rest that changes code after layout
  // Against speculation through indirect branches and returns.
  bool guards_calls = false;  // an indirect one goes through a thunk
  bool avoids_jumps = false;  // none is indirect
  bool has_external_thunks = false;
  bool pads_thunk_calls = false;  // so that a kernel can put a fence and the call in their place
  bool returns_by_thunk = false;
  // Against speculation past them.
  bool fences_returns = false;
  bool fences_jumps = false;
  // Against a changed pointer or return address.
  bool checks_types = false;  // of indirect callees
  bool has_shadow_call_stack = false;
  bool signs_with_second_key = false;
  Zeroing zeroing;
};

struct Tracing {
  bool marks_entry() const { return calls_first || nops_before != 0 || nops_after != 0; }

  // Room for a patch, on either side of the entry.
  u32 nops_before = 0;
  u32 nops_after = 0;
  // A call to __fentry__ before the prologue.
  bool calls_first = false;
  bool lists_call = false;
  bool only_room_for_call = false;
  // Ordinary calls; empty for none.
  std::string_view entry_routine;
  std::string_view exit_routine;
};

// The sections that list places in the code.
enum class CodeList : u8 { Patches, FirstCalls, FailedChecks };

}  // namespace tessera
