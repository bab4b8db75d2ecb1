// The order of the steps. It is fixed, so a function costs a bounded number of walks.
#pragma once

#include "optimise/function.h"

namespace tessera::optimise {

// Before the call graph is known: takes out what a front end leaves in every function.
void prepare(Function& function);

// Once its callees are finished. Fills in the summary, whose graphs go in the function's lasting arena.
void finish(Function& function, Summary& summary);

}  // namespace tessera::optimise
