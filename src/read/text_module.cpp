#include "read/formats.h"
#include "support/error.h"

namespace tessera::read {
std::unique_ptr<Reader> open_text(std::string_view, std::string_view, const LayoutChooser&) {
  fail("cannot read text");
}
}  // namespace tessera::read
