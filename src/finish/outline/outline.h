// Under minsize, sequences that a module repeats become functions of their own.
#pragma once

#include "finish/emit/emit.h"

namespace tessera::outline {

// Finishes every function that is a draft, and returns the new ones. What they point to is in `kept`.
std::span<EmittedFunction> finish_drafts(const EmittedModule& emitted, const Target& target,
                                         const Vocabulary& vocabulary, Arena& kept);

}  // namespace tessera::outline
