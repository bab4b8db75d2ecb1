// What lowering learns about a function, and every later stage needs: its options, frame slots and local symbols.
#pragma once

#include <algorithm>

#include "ir/graph.h"
#include "machine/debug_trail.h"
#include "machine/options.h"
#include "machine/registers.h"

namespace tessera {

struct AsmStatement;
struct Policy;
struct Target;

struct FrameSlot {
  enum class Kind : u8 {
    Local,
    Spill,
    Incoming,  // `offset` is given, from the first stack argument
    Outgoing,  // `offset` is given, from the stack pointer at a call
  };
  Kind kind = Kind::Local;
  u32 align = 1;
  u64 size = 0;
  i64 offset = 0;
  bool has_array = false;
};

struct LocalSymbol {
  enum class Kind : u8 {
    External,   // a library routine, by `name`; the module may define or declare it too
    Constant,   // read-only `bytes`
    Label,      // `block`
    Stub,       // a word that holds the address of `global`
    JumpTable,  // for each of `entries`, the 32-bit distance from the table to that edge of `block`
  };
  Kind kind = Kind::External;
  u32 align = 1;
  BlockId block;
  std::string_view name;
  std::span<const u8> bytes;
  std::span<const u32> entries;
  SymbolId global;
};

// The registers of a call, a tail call or a return.
struct CallSite {
  std::span<const Reg> uses;  // one for each argument of the node, the callee aside
  std::span<const Reg> defs;  // one for each result
  UnitMask clobbers = 0;
  const LandingPad* landing_pad = nullptr;  // if so, the call ends its block, and an exception takes edge 1
  UnitMask half_kept = 0;  // of the clobbers: vector registers of which the callee keeps what a convention asks for
  u32 popped_bytes = 0;    // of the stack arguments, by the callee
  bool returns_twice = false;
  bool restores_base_pointer = false;  // the frame's code computes it afresh after this call
};

// Refuses it where the system has only emulated thread-local storage.
void check_thread_local(const CodeOptions& options, const Global& variable);

// A call to a function with "dontcall-error" or "dontcall-warn".
struct ForbiddenCall {
  SymbolId callee;
  u32 position = 0;  // see CallNotes
  u64 source = 0;
};

struct FunctionInfo {
  FunctionInfo(Arena& memory, const Module& parent, SymbolId id, const Target& machine, const CodeOptions& chosen)
      : arena(memory),
        module(parent),
        symbol(id),
        global(parent[id]),
        target(machine),
        options(chosen),
        slots(memory),
        locals(memory),
        sites(memory),
        labels(memory),
        statements(memory),
        caught_types(memory),
        forbidden_calls(memory) {}

  SymbolId add_local(const LocalSymbol& local) {
    locals.push_back(local);
    return SymbolId(module.globals.size() + locals.size() - 1);
  }
  // From one up: what a landing pad is told when it has caught this type.
  u32 type_number(SymbolId type) {
    const u32 index = std::ranges::find(caught_types, type) - caught_types.begin();
    if (index == caught_types.size()) caught_types.push_back(type);
    return index + 1;
  }
  bool is_invoke(u32 site) const { return site != 0 && sites[site - 1].landing_pad != nullptr; }  // see Inst::site
  UnitMask half_kept(u32 site) const { return site != 0 ? sites[site - 1].half_kept : 0; }
  bool needs_base_pointer() const { return stack_align != 0 && has_dynamic_stack; }
  LocalSymbol& local(SymbolId id) { return locals[id.index - module.globals.size()]; }
  const LocalSymbol& local(SymbolId id) const { return locals[id.index - module.globals.size()]; }

  Arena& arena;
  const Module& module;
  SymbolId symbol;
  const Global& global;
  const Target& target;
  const CodeOptions& options;

  const Policy* policy = nullptr;
  const GlobalMarks* marks = &kNoMarks;
  u32 loop_align = 0;           // if not zero, that of every loop
  DebugTrail* debug = nullptr;  // if it has debug information
  Features features = 0;
  bool optimise = true;  // false at -O0 and for optnone
  bool opt_size = false;
  bool min_size = false;
  bool passes_vector_pairs = false;  // as its own or a callee's argument or result
  bool strict_align = false;         // an access must be aligned to its size, or to a word

  Table<SlotId, FrameSlot> slots;
  Vec<LocalSymbol> locals;
  Vec<CallSite> sites;
  Vec<BlockLabel> labels;  // module-level labels in this function. Blocks keep their numbers from lowering on.
  Vec<AsmStatement*> statements;
  Vec<SymbolId> caught_types;
  Vec<ForbiddenCall> forbidden_calls;

  UnitMask reserved = 0;      // never allocated; lowering adds the frame pointer when there is one
  UnitMask callee_saved = 0;  // by this function's convention
  u64 outgoing_bytes = 0;
  u64 frame_bytes = 0;   // once it is laid out
  u32 popped_bytes = 0;  // of its own stack arguments, as it returns
  u32 home_bytes = 0;    // just below the stack arguments, where the function stores some that came in registers
  u32 stack_align = 0;   // if not zero, the prologue realigns the stack pointer to this
  SlotId stack_guard;
  Reg base_pointer = Reg::None;    // points at the slots of a frame that is both realigned and dynamic
  bool frame_is_observed = false;  // by its address, by inline assembly or by a signature: it stands from entry to exit
  bool saves_all_registers = false;
  bool has_calls = false;
  bool has_dynamic_stack = false;
  bool has_frame_pointer = false;
  bool aligns_by_hand = false;       // a variable that wants more than the stack has gets a padded slot
  bool runs_code_on_stack = false;   // a trampoline's
  bool calls_returns_twice = false;  // no two values may then share a slot
};

}  // namespace tessera
