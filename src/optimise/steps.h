// The optimiser's steps. Each keeps the invariants of function.h; one that gives a bool says whether it did anything.
#pragma once

#include "optimise/function.h"

namespace tessera::optimise {

// Marks each branch with what llvm.expect says of its condition.
void weigh_expected_branches(Function& function);

// With `only_required`, just the calls that are alwaysinline.
bool inline_calls(Function& function, bool only_required);

// Turns the allocas whose address goes nowhere into values.
bool promote_allocas(Function& function);

// Folds and shares nodes, forwards loads, and drops the edges that cannot be taken. With `settles`, what is not known
// to be constant by now never will be.
void simplify(Function& function, bool settles = false);

// Deletes what is unused or cannot be reached, and leaves all operands resolved and their uses counted. The steps
// from here on need that.
void sweep(Function& function);

// Skips empty blocks, and joins those that follow each other. It ends with a sweep if it did anything.
void tidy_blocks(Function& function);

// These three copy blocks, and leave allocas for promote_allocas.
bool thread_jumps(Function& function);
bool rotate_loops(Function& function);
bool unroll_loops(Function& function);

// After that promotion: gives debug records to the phis from `first_new` on that hold a variable.
void note_new_phis(Function& function, NodeId first_new);

bool hoist_invariants(Function& function);
bool make_selects(Function& function);
void drop_dead_stores(Function& function);
void allow_tail_calls(Function& function);

// Fails unless the invariants hold.
void verify(Function& function, std::string_view step);

}  // namespace tessera::optimise
