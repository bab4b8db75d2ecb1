#pragma once

#include <string>

#include "support/bits.h"

namespace tessera {

// A message about the user's source, which a front end can report in its own way.
struct Diagnostic {
  enum class Kind : u8 {
    General,
    ForbiddenCall,  // to a function marked "dontcall-error" or "dontcall-warn", whose note is the text
    FrameSize,      // over "warn-stack-size"
    Assembly,       // from the assembler
  };

  Kind kind = Kind::General;
  bool is_error = false;
  std::string function;  // empty outside any
  std::string text;
  std::string callee;
  u64 source = 0;  // the front end's number for the place, from !srcloc; zero if there is none
  u64 bytes = 0;   // of the frame
  u64 limit = 0;
  u32 position = 0;  // in the input; zero if there is none
};

}  // namespace tessera
