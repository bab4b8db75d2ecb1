// What every stage knows of the function at hand: what was asked for, the tables that its nodes and instructions index,
// and what lowering has decided. Whatever only one stage needs is kept by that stage.
#pragma once

#include <algorithm>

#include "ir/graph.h"
#include "machine/debug_trail.h"
#include "machine/decisions.h"
#include "machine/options.h"
#include "machine/policy.h"
#include "machine/registers.h"

namespace tessera {

struct AsmStatement;
struct StackMap;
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
  // Of a return or a tail call: how far the stack pointer is left above its value on entry, a return address aside.
  i32 stack_shift = 0;
  StackMap* map = nullptr;
  std::optional<u32> type_id = {};  // see CallInfo
  bool returns_twice = false;
  bool is_non_secure = false;
  bool stays_apart = false;            // from calls that are like it
  bool restores_base_pointer = false;  // the frame's code computes it afresh after this call
};

// An argument or a result whose whole register the calling convention fills from its low `bits`.
struct ExtendedValue {
  NodeId node;
  u8 bits;
  bool is_signed;
  VReg value = {};  // from selection on, if anything uses it
};

// Refuses it where the system has only emulated thread-local storage.
void check_thread_local(const CodeOptions& options, const Global& variable);

// Whether a variable may lie further from the code than the small code model allows.
bool is_large_data(const Module& module, const CodeOptions& options, const Global& variable);

constexpr i64 label_number(BlockId block) { return i64{block.index} + 1; }

// The types that the function's landing pads catch. Lowering numbers those that the code asks about, and the exception
// table the rest.
class CaughtTypes {
 public:
  explicit CaughtTypes(Arena& arena) : types_(arena) {}

  // From one up: what a landing pad is told when it has caught this type.
  u32 number(SymbolId type) {
    const u32 index = std::ranges::find(types_, type) - types_.begin();
    if (index == types_.size()) types_.push_back(type);
    return index + 1;
  }
  std::span<const SymbolId> in_order() const { return types_; }

 private:
  Vec<SymbolId> types_;
};

class FunctionInfo {
 public:
  FunctionInfo(Arena& memory, const Module& parent, SymbolId id, const Target& machine, const CodeOptions& chosen,
               const Policy& asked)
      : arena(memory),
        module(parent),
        symbol(id),
        global(parent[id]),
        target(machine),
        options(chosen),
        policy(asked),
        features(asked.features),
        optimise(asked.optimise),
        opt_size(asked.opt_size),
        min_size(asked.min_size),
        slots(memory),
        locals(memory),
        sites(memory),
        labels(memory),
        numbered_labels(memory),
        statements(memory),
        extended(memory),
        caught_types(memory) {}

  SymbolId add_local(const LocalSymbol& local) {
    locals.push_back(local);
    return SymbolId(module.globals.size() + locals.size() - 1);
  }
  LocalSymbol& local(SymbolId id) { return locals[id.index - module.globals.size()]; }
  const LocalSymbol& local(SymbolId id) const { return locals[id.index - module.globals.size()]; }
  bool is_invoke(u32 site) const { return site != 0 && sites[site - 1].landing_pad != nullptr; }  // see Inst::site
  UnitMask half_kept(u32 site) const { return site != 0 ? sites[site - 1].half_kept : 0; }

  // These hold only once lowering has ended with `settle`. Until then it keeps its own.
  const FrameNeeds& frame() const { return frame_; }
  const RegisterRoles& registers() const { return registers_; }
  const EmitNotes& notes() const { return notes_; }
  void settle(const FrameNeeds& needs, const RegisterRoles& roles, const EmitNotes& noted) {
    frame_ = needs;
    registers_ = roles;
    notes_ = noted;
  }
  // The one later change, by selection.
  void reserve_base_pointer(Reg reg);

  Arena& arena;
  const Module& module;
  const SymbolId symbol;
  const Global& global;
  const Target& target;
  const CodeOptions& options;
  const Policy& policy;
  // Copies of the policy's, since rules and passes ask for them all the time.
  const Features features;
  const bool optimise;
  const bool opt_size;
  const bool min_size;

  DebugTrail* debug = nullptr;  // the driver's, if anything follows the function through the stages

  // Lowering starts each of these. A later stage may add to one, but never renumbers it.
  Table<SlotId, FrameSlot> slots;
  Vec<LocalSymbol> locals;
  Vec<CallSite> sites;
  Vec<BlockLabel> labels;           // module-level labels in this function. Blocks keep their numbers from lowering on.
  Vec<BlockLabel> numbered_labels;  // those that stand for the `label_number` of their block
  Vec<AsmStatement*> statements;
  Vec<ExtendedValue> extended;  // only with Target::keeps_whole_registers
  CaughtTypes caught_types;

 private:
  FrameNeeds frame_;
  RegisterRoles registers_;
  EmitNotes notes_;
};

}  // namespace tessera
