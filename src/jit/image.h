// One of Tessera's own ELF objects, loaded into this process. No page is ever writable and executable at once.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "jit/thread_locals.h"
#include "jit/unwind.h"

namespace tessera::jit {

struct Image {
  struct Unmap {
    size_t bytes;
    void operator()(void* start) const;
  };

  std::unique_ptr<void, Unmap> memory;
  std::vector<std::pair<std::string, Address>> exports;
  std::vector<Address> constructors, destructors;  // each in the order to run them
  Address frames = 0;
  std::vector<ExceptionIndex> indexes;
  std::map<size_t, ThreadBlock> thread_blocks;        // by the section's number
  std::map<size_t, ThreadVariable> thread_variables;  // by the symbol's
};

// Gives a symbol's address, or zero. Only another module's will do for a weak definition.
using Resolver = std::function<Address(const char* name, bool only_modules)>;

// Throws Error.
Image load(std::string_view object, const Resolver& resolve);

}  // namespace tessera::jit
