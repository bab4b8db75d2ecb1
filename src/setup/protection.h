#pragma once

#include <optional>
#include <string_view>

#include "setup/hooks.h"

namespace tessera {

std::optional<u64> number_in(std::optional<std::string_view> text);

// Fills in what the policy says of the stack's guard, of control flow, of entrances and of tracing. What the target
// does not honour becomes its refusal.
void read_protection(const Module& module, const FunctionAttrs& attrs, std::string_view features, System system,
                     const SetupHooks::Facts& facts, Policy& policy);

}  // namespace tessera
