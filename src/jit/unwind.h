// Telling the process's unwinder of loaded code.
#pragma once

#include <memory>

#include "jit/host.h"

namespace tessera::jit {

// The unwinder forgets a table when this is freed, which must be before the table's memory is.
using KnownTable = std::shared_ptr<void>;

// An .eh_frame section that ends in a zero.
KnownTable add_frames(Address table);

// A section of ARM code, and the .ARM.exidx section that covers it.
struct ExceptionIndex {
  Address code, code_end, table;
  int entries;
};

KnownTable add_index(const ExceptionIndex& index);
// Not if this library was opened after the C library, whose search for an index then comes first.
bool are_indexes_seen();

}  // namespace tessera::jit
