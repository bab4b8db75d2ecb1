#pragma once

#include <string_view>

namespace tessera {

// Reads and compiles any bytes. A refusal is fine; an internal error aborts, as a sanitiser's finding does.
void exercise(std::string_view input);

}  // namespace tessera
