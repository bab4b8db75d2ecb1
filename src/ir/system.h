#pragma once

#include <string_view>

#include "support/bits.h"

namespace tessera {

// What a triple says besides its machine. Each target decides which of the traits concern it.
struct System {
  enum Traits : u16 {
    kGuardAsInGlibc = 1,     // the stack guard is where glibc keeps it
    kGuardOfItsOwn = 2,      // with a routine of its own for failure
    kKeepsStackAligned = 4,  // to more than the first System V ABI promised
    kEmulatesTls = 8,
    kUnwindsByDwarf = 16,  // on every machine
    kAndroid = 32,
    kFuchsia = 64,
    kWindows = 128,
    kGnu = 256,
    kRealMode = 512,  // the assembler makes 16-bit code of the text
  };

  // An empty triple stands for Linux. Throws a refusal for a system whose ABI Tessera does not follow.
  static System of(std::string_view triple);

  bool has(unsigned wanted) const { return (traits & wanted) == wanted; }

  u16 traits = 0;
};

}  // namespace tessera
