// Routines of the compiler's runtime library and of libm, whose names follow from the types on which they work.
#pragma once

#include <string>

#include "lower/build/legalise.h"

namespace tessera {

// "si" for i32, "df" for double and so on, as in __floatsidf.
std::string_view mode_name(Type type);

// Calls the routine whose name is the given parts, joined.
NodeId call_runtime(Lowering& lowering, std::initializer_list<std::string_view> name, Type result,
                    std::initializer_list<NodeId> args, bool is_signed = false);

// Calls the variant of a libm function for the float type `variant`, which is not half.
NodeId call_libm(Lowering& lowering, std::string_view function, Type variant, Type result, Nodes args);

}  // namespace tessera
