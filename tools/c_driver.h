// tessera-cc and tessera-c++.
#pragma once

#include <span>

namespace tessera {

// `arguments` are clang's, without the program's name. Returns the exit status. Throws Error.
int drive_clang(std::span<const char* const> arguments, bool is_cxx);

}  // namespace tessera
