// Which globals need which others.
#pragma once

#include <functional>

#include "optimise/module_facts.h"

namespace tessera::optimise {

// Which globals must stay, from those that others may name. `before_following` is given each wave of defined functions,
// and must see to it that they have a graph. Also counts each global's references from what stays.
std::vector<bool> find_needed(ModuleFacts& facts,
                              const std::function<void(std::span<const SymbolId>)>& before_following);

// Gives each function with a graph its level, and lists the functions of each.
std::vector<std::vector<SymbolId>> assign_levels(ModuleFacts& facts);

// Turns the others into declarations.
void keep_only(Module& module, const std::vector<bool>& is_needed);

}  // namespace tessera::optimise
