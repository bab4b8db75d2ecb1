#pragma once

#include <span>

#include "explain/account.h"

namespace tessera::explain {

// One HTML page that needs nothing else. It runs Graphviz's dot. Throws Error.
std::string write_page(std::string_view title, std::span<const Account> accounts, const Target& target);

}  // namespace tessera::explain
