#include "read/formats.h"
#include "support/error.h"

namespace tessera {

std::string read::in_function(const Module& module, SymbolId function) {
  return fmt::format("in function '{}': ", module[function].name);
}

std::unique_ptr<Reader> open_module(std::string_view input, std::string_view name, const LayoutChooser& choose_layout) {
  if (!fits_unsigned(input.size(), 32))
    throw InputError(fmt::format("{}: error: the input is larger than the limit of 4 GiB", name));
  return read::is_bitcode(input) ? read::open_bitcode(input, name, choose_layout)
                                 : read::open_text(input, name, choose_layout);
}

}  // namespace tessera
