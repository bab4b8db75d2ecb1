#pragma once

#include "read/draft/draft.h"
#include "read/reader.h"

namespace tessera::read {

// The reader has its own copy of the globals, so the draft, which must outlive it, never changes.
std::unique_ptr<Reader> open_draft(const Draft& draft, std::string_view name, const LayoutChooser& choose_layout);

}  // namespace tessera::read
