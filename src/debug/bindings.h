// What the source's variables are bound to, at each position of the source graph.
#pragma once

#include "debug/available.h"
#include "debug/expression.h"
#include "debug/scopes.h"

namespace tessera::debug {

// What a record says of a variable, or of a fragment of one.
struct Binding {
  Formula formula;
  std::span<const DebugOperand> operands;
  u32 variable = 0;
  u32 same_as = 0;          // the first record that says the same
  bool is_address = false;  // even with no steps
  bool is_home = false;     // that address is in the frame
};

class Bindings {
 public:
  Bindings(const DebugTrail& trail, ScopeTree& tree);

  // Finds what holds at the start of each block, for the variables that have no home.
  void propagate();
  // Moves to where an instruction with this origin stands, and says whether the facts may have changed.
  bool seek(u32 origin, Budget& budget);
  void forget_position() { block_ = {}; }
  Facts facts() const { return current_; }  // a variable and one of its bindings

  Vec<Variable> variables;
  Vec<Binding> all;  // by record

 private:
  // Scopes by their numbers in a preorder of the tree.
  struct Interval {
    u32 first = ~u32{0};
    u32 last = 0;
  };

  u32 variable_number(const DebugNode& node, const DebugNode& inlined_at);
  Binding binding_of(const DebugRecord& record) const;
  void find_repeats();
  void find_extents();
  void start(BlockId block, Facts facts);
  bool advance(u32 position, Budget& budget);
  void apply(const Binding& binding);

  const DebugTrail& trail_;
  const Graph& source_;
  Arena& arena_;
  ScopeTree& tree_;
  InstanceMap numbers_;
  Vec<Interval> subtrees_;            // by scope
  Table<BlockId, Interval> extents_;  // of the scopes that the block has code of
  Table<BlockId, Facts> starts_;
  Vec<Fact> current_;
  BlockId block_;
  u32 next_ = 0;  // record
};

}  // namespace tessera::debug
