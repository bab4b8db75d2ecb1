// The typed names by which lowering finds a target's own operations and instructions: see services.def.
#pragma once

#include "ir/op.h"

namespace tessera {

enum class Service : u8 {
#define SERVICE(enumerator, name, provider) enumerator,
#include "machine/services.def"
#undef SERVICE
};

// What a description offers for one service.
struct Provider {
  Op op = Op::Undef;   // Undef if no operation serves it
  u16 first_form = 0;  // in Target::intrinsics
  u16 form_count = 0;
};

}  // namespace tessera
