// The two readers behind open_module.
#pragma once

#include "read/reader.h"

namespace tessera::read {

bool is_bitcode(std::string_view input);
std::unique_ptr<Reader> open_bitcode(std::string_view input, std::string_view name, const LayoutChooser& choose_layout);
std::unique_ptr<Reader> open_text(std::string_view input, std::string_view name, const LayoutChooser& choose_layout);

// The words that lead a message about a function's body.
std::string in_function(const Module& module, SymbolId function);

}  // namespace tessera::read
