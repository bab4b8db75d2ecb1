#pragma once

#include "lower/loop/plan.h"

namespace tessera::loop {

// Tells a debugger how to compute the inductions that a plan has removed. The nodes are its variables' own.
void derive_removed(Graph& graph, const Inductions& inductions, const LinearBuilder& builder, const Plan& plan,
                    Nodes phis, Nodes nexts);

}  // namespace tessera::loop
