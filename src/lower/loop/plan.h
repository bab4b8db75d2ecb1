// Chooses the variables that a loop steps, and how each use of an induction is computed from one of them.
//
// The uses that differ only by a constant form a stream. A stream is `base + times * variable`, with a base that is
// computed before the loop. A few plans are made greedily, one for each way to end the loop, and the cheapest is kept.
#pragma once

#include "analysis/induction.h"
#include "lower/loop/loop_facts.h"

namespace tessera::loop {

// Costs, for one turn of the loop.
inline constexpr int kInstruction = 8;
inline constexpr int kSetUp = 2;  // an instruction before it

// A value that something other than an induction uses.
struct Root {
  u32 induction;
  u32 stream = 0;
  i64 offset = 0;  // from the stream's start
  // Of an instruction in its block, by what needs it. With neither, it is needed only after the loop.
  int address_weight = 0;
  int value_weight = 0;
  u32 access_bytes = 0;  // zero unless all its accesses have one size
  bool accesses_floats = false;
  bool is_always_accessed = false;  // in each turn
  u32 last_access = 0;              // in the latch, if it has one there: a later one has a higher number
};

struct Stream {
  Recurrence form;
  unsigned bits;
  Vec<Root> roots;
  NodeId phi;  // one of the loop's own that is just this
};

struct Variable {
  Recurrence form;
  unsigned bits;
  NodeId phi;  // if it is one of the loop's own
  // An undefined value need not cancel out of a sum. So a stream leans only on a variable that has a defined start, or
  // whose terms it has itself.
  bool is_defined = false;
  bool is_accessed = false;    // in each turn, so it is defined by the time of the test
  bool cannot_repeat = false;  // a value that it has had, before the loop ends
};

struct Plan {
  struct Choice {
    u32 variable = 0;
    i64 times = 0;  // zero for a stream that is needed only after the last turn, and is computed from the count
    Linear base;
  };

  explicit Plan(Arena& arena) : variables(arena), choices(arena) {}

  Vec<Variable> variables;
  Vec<Choice> choices;        // by stream
  std::optional<u32> tested;  // the variable that ends the loop, if the test is replaced
  Linear end;                 // what that one is after its last step
  int cost = 0;
};

struct Problem {
  const InnerLoop& loop;
  const Inductions& inductions;
  const LinearBuilder& builder;
  const LoopFacts& facts;
  std::span<const Stream> streams;  // those with values first, and then by the size of their steps
  unsigned most_variables;
  bool has_undefined;  // whether any of the function's integers or pointers may be undef
};

// If `replaces_test`, the loop must have a count, and the streams leave out its test.
Plan make_plan(const Problem& problem, bool replaces_test, Arena& arena);

}  // namespace tessera::loop
