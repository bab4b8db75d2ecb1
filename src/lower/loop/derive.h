#pragma once

#include "lower/loop/plan.h"

namespace tessera::loop {

// Tells a debugger how to compute the inductions that a plan has removed. `phis` are those of its variables.
void derive_removed(Graph& graph, const Inductions& inductions, const LinearBuilder& builder, const Plan& plan,
                    Nodes phis);

}  // namespace tessera::loop
