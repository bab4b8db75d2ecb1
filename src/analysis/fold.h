// Evaluates integer operations on constants, and turns comparisons around.
#pragma once

#include <optional>
#include <span>

#include "ir/op.h"

namespace tessera {

// The operands have `from` bits and the result `to`, at most 64, and all are sign-extended. Gives nothing for an
// operation that it does not know, or whose result is poison or undefined.
std::optional<i64> fold_integer(Op op, unsigned to, unsigned from, std::span<const i64> operands);

// The comparison that holds with its operands exchanged, and the one that holds when this one does not.
Op swapped_compare(Op op);
Op inverse_compare(Op op);

}  // namespace tessera
