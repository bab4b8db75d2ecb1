// What the section .llvm_stackmaps is to say of one call: where each of some values is while the call lasts.
#pragma once

#include <span>

#include "ir/graph.h"
#include "machine/registers.h"

namespace tessera {

struct StackMap {
  struct Location {
    // Numbered as in the section.
    enum class Kind : u8 {
      Register = 1,
      Address,  // the value is `reg` + `number`
      Memory,   // it lies there
      Constant,
    };
    Kind kind = Kind::Constant;
    Reg reg = Reg::None;
    u16 bytes = sizeof(i64);
    SlotId slot;  // until the frame is laid out, `number` counts from this
    i64 number = 0;
  };
  // A register that may hold something across the call.
  struct Survivor {
    u16 dwarf;
    u8 bytes;
  };

  u64 id = 0;
  u8 pushed_bytes = 0;  // of the function's return address, which the stated size of its frame leaves out
  std::span<Location> locations;
  std::span<const Survivor> survivors;

  // The code is the call's instruction, or else `code`, and then no-ops up to `bytes`.
  bool keeps_call = false;
  std::span<const u8> code;
  u32 bytes = 0;
  bool is_statepoint = false;  // its record names the end of the code, and not the start
};

}  // namespace tessera
