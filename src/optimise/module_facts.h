// What the optimiser of one function may know of the rest of the module.
//
// Many threads read this at once. A function's summary is written by its own job alone, and is read only by functions
// of a higher level, whose jobs start after that one has ended. So nothing depends on the order of the jobs.
#pragma once

#include <vector>

#include "ir/graph.h"
#include "machine/policy.h"

namespace tessera::optimise {

// The intrinsics and library routines whose meaning the optimiser uses.
enum class Known : u8 {
  Nothing,
  Copy,  // also a move: (to, from, size, is volatile)
  Fill,  // (to, byte, size, is volatile)
  LifetimeStart,
  LifetimeEnd,
  Expect,
  IsConstant,
  ObjectSize,
  WithOverflow,
  AsksOfFrame,  // of the function that it is in, such as for its return address
  NeedsFrame,   // it makes sense only in the function that it was written in
  Strlen,
  Strnlen,
  Strcmp,
  Strncmp,
  Memcmp,
  Strchr,
  Memchr,
  Sqrt,
  CheckedCopy,  // (to, from, size, the room at `to`)
  CheckedMove,
  CheckedFill,
};

struct Summary {
  const Policy* policy = nullptr;
  const Graph* graph = nullptr;  // null unless the function is defined and may be needed
  // The same, but with each llvm.is.constant and llvm.objectsize answered, which a caller might answer better.
  const Graph* settled = nullptr;
  u32 level = 0;       // above that of each function that it calls, unless they call each other
  u32 references = 0;  // from all code and data that may be needed
  bool is_recursive = false;

  // These hold once it is finished.
  u32 size = 0;
  u64 stack_bytes = 0;
  u32 depth = 0;  // of the large callees that are inlined in it, within each other
  bool may_be_inlined = false;
  bool only_if_required = false;  // it has a dynamic alloca, or asks of its frame
  bool has_dynamic_alloca = false;
  bool depends_on_features = false;  // it has a call or assembly that other CPU features might change
  bool reads = true, writes = true, unwinds = true, returns = true;
};

class ModuleFacts {
 public:
  explicit ModuleFacts(Module& whole);

  // Adds the intrinsics that steps may call. No function may be read after this.
  void declare_intrinsics();

  Known known(SymbolId symbol) const { return known_[symbol.index]; }
  // Whether whatever runs under its name means what its definition here does; and whether it is that very definition.
  bool is_faithful(SymbolId symbol) const;
  bool is_exact(SymbolId symbol) const;
  bool is_local(SymbolId symbol) const;
  // Null unless it is a variable whose bytes never differ from these.
  const Initializer* constant_bytes(SymbolId symbol) const;
  // Null unless `callee` is finished whenever the job of `caller` runs.
  const Summary* finished(SymbolId callee, SymbolId caller) const;

  Module& module;                  // a job may change its own function's personality, and nothing else
  std::vector<Summary> summaries;  // by global
  SymbolId copy_bytes, move_bytes, fill_bytes, save_stack, restore_stack;  // those intrinsics, once declared
  bool are_levels_known = false;
  bool floats_keep_their_bits = true;  // when they are merely copied; the x87 makes signalling NaNs quiet
  Features widening_features = 0;      // with which a float result may keep more precision until it is stored
  bool verifies = false;

 private:
  SymbolId declare(std::string name, std::vector<Type> types);

  std::vector<Known> known_;
  bool has_interposition_;
};

// The operation and the test of a Known::WithOverflow.
std::pair<Op, Op> overflow_operations(std::string_view name);

}  // namespace tessera::optimise
