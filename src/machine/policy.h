// What a function's attributes, the module's flags and the options ask of its code. Many functions share one.
#pragma once

#include "ir/module.h"
#include "machine/options.h"
#include "machine/protection.h"
#include "machine/registers.h"

namespace tessera {

enum class ReturnSigning : u8 { None, NonLeaf, All };

// Where the stack protector's value is.
struct GuardPlace {
  bool in_thread = false;   // and not a plain variable
  std::string_view reg;     // that leads to the thread's memory, if not the usual one
  std::string_view symbol;  // the variable; or in the thread, one whose address is the offset
  i64 offset = 0;
};

// Who enters a function, other than by a call.
enum class Entrance : u8 { Call, Interrupt, NonSecureCall };

// What a CPU asks of the shared stages, beyond the instructions that it has.
struct CpuHabits {
  u8 strict_align = 0;          // if not zero, an access must be aligned to its size, or to this many bytes
  u8 least_slot_align = 1;      // in the frame
  u8 least_neighbours = 0;      // that a function must use for one base to serve them; zero if it never pays
  UnitMask long_registers = 0;  // an instruction that names one is longer
  bool has_far_jump = true;     // else only what must be a tail call is one, and goes through a register
  bool has_tables_in_code = false;
  bool has_sync_routines = false;  // for the atomics that it lacks, and not libatomic's
  bool frame_at_entry = false;
};

// A small variable that lies at a known distance from others, so that one address reaches them all.
struct Neighbour {
  SymbolId anchor;  // the first of them; none if it has no neighbours
  SymbolId next;
  u32 offset = 0;
  u32 align = 1;
};

struct Policy {
  Features features = 0;
  UnitMask reserved = 0;           // never allocated, whatever the function does
  Reg frame_register = Reg::None;  // the frame pointer, where there is one
  FramePointer frame_pointer = FramePointer::None;
  bool optimise = true;  // false at -O0 and for optnone
  bool opt_size = false;
  bool min_size = false;
  CpuHabits cpu;
  Entrance entrance = Entrance::Call;
  bool frame_at_entry = false;  // the frame stands from entry to exit
  bool tail_calls = true;
  bool jump_tables = true;
  bool library_through_got = false;  // calls to library routines avoid the PLT
  bool force_realignment = false;    // callers may not have aligned the stack
  bool probe_stack = false;
  bool marks_targets = false;  // of indirect jumps and calls
  ReturnSigning signing = ReturnSigning::None;
  bool has_shadow_stack = false;
  Hardening hardening;
  Tracing tracing;
  u32 stack_align = 1;  // that callers keep
  u32 probe_interval = 4096;
  i64 library_register_words = 0;  // how many words of a library routine's arguments are inreg
  GuardPlace guard;
  std::span<const Neighbour> neighbours;  // by global; empty unless it may use them
  std::optional<u64> frame_limit;         // a larger frame gets a warning
  std::string probe_function;             // empty when probes are inline
  std::string refusal;                    // if not empty, the request that cannot be met
};

}  // namespace tessera
