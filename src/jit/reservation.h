// Addresses for loaded code that the process's unwinder knows of.
//
// A table that is registered with libgcc goes on a list, which every throw in the process then walks under a lock.
// So nothing is registered. The addresses belong to an empty shared library instead, whose program header names one
// search table, and any unwinder finds that as it finds a real library's.
#pragma once

#include <cstddef>

#include "jit/host.h"

namespace tessera::jit {

size_t page_bytes();

// Gives `bytes` of addresses for good, with the search table at `table_offset` among them. Throws Error.
Address reserve(size_t bytes, size_t table_offset, size_t table_bytes);

// Puts new pages of zeros at an address that was reserved.
[[nodiscard]] bool map_zeros(Address start, size_t bytes, int rights);
// Throws Error.
void protect(Address start, size_t bytes, int rights);

}  // namespace tessera::jit
