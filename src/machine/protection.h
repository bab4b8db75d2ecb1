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
  bool guards_calls = false;  // an indirect one is in a register that nothing before the call needs
  bool thunks_calls = false;  // an indirect one goes through a thunk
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

// XRay's room for calls, at the entry and the exits.
struct Sleds {
  bool is_on = false;
  bool is_always = false;  // else only in a function that is long enough, or loops
  bool counts_loops = false;
  bool at_entry = false;
  bool at_exits = false;
  bool logs_argument = false;
  u32 least_instructions = 0;
};

struct Tracing {
  bool marks_entry() const { return !first_routine.empty() || nops_before != 0 || nops_after != 0 || sleds.is_on; }

  // Room for a patch, on either side of the entry.
  u32 nops_before = 0;
  u32 nops_after = 0;
  // A call before the prologue, which changes no register; empty for none.
  std::string_view first_routine;
  bool lists_call = false;
  bool only_room_for_call = false;
  // Ordinary calls; empty for none.
  std::string_view entry_routine;
  std::string_view exit_routine;
  Sleds sleds;
};

// The lists of places in the code. The sleds' share one section, whose entries give their kinds by these numbers.
enum class CodeList : u8 { EntrySled, ExitSled, TailSled, LoggingSled, Patches, FirstCalls, FailedChecks };
constexpr bool is_sled(CodeList list) { return list <= CodeList::LoggingSled; }

}  // namespace tessera
