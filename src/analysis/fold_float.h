// Evaluates operations on float constants. It uses integers alone, so the host's float unit, its modes and
// its flags play no part.
#pragma once

#include <optional>
#include <span>

#include "ir/op.h"
#include "ir/type.h"

namespace tessera {

// As fold_integer, with floats of up to 64 bits as their bits, rounded to nearest. Gives nothing if a float among the
// operands or the result is subnormal, infinite or a NaN, since targets and their modes differ on those.
std::optional<i64> fold_float(Op op, Type to, Type from, std::span<const i64> operands);

}  // namespace tessera
