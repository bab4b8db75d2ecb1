// What loading code needs to know about the machine that this process runs on.
#pragma once

#include <cstdint>
#include <string_view>

#include "support/bits.h"

namespace tessera::jit {

using Address = std::uintptr_t;

constexpr size_t kStubBytes = 16;

// One relocation to apply.
struct Fixup {
  u32 type;
  Address place;
  Address symbol;
  i64 addend;  // unless the machine keeps it in the place
  bool is_function;
  bool is_far;    // outside this image
  Address table;  // the global offset table
  Address entry;  // room for the symbol in that table
  Address stub;   // room for a jump to it
};

struct Host {
  std::string_view triple;
  std::string_view features;  // which loaded code needs
  u16 machine;                // ELF's number
  void (*apply)(const Fixup&);
};

// Throws Error on a machine that Tessera has no target for.
const Host& host();

}  // namespace tessera::jit
