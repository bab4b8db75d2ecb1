// What a target supplies so that repeated code can move into functions of its own.
#pragma once

#include "machine/target.h"

namespace tessera::outline {

enum class Role : u8 {
  Fixed,     // it stays where it is
  Plain,     // it does the same in a function that is called in its place
  Epilogue,  // it does the same only in one that is jumped to, and never comes back
  Call,      // a direct one, which may end a sequence as a jump
  Exit,      // it leaves the function
};

struct Nature {
  Role role = Role::Fixed;
  UnitMask reads = 0;
  UnitMask writes = 0;  // for certain
};

class Hooks {
 public:
  struct Facts {
    Opcode call;  // (symbol)
    Opcode jump;  // (symbol), if the function's features allow it
    Opcode ret;
    Reg stack_pointer;
    Reg link = Reg::None;  // without one, a call pushes its return address
    UnitMask veneer = 0;   // what a linker may change on the way to a function
    u8 encoded_flags = 0;  // those of Inst::flags that bear on the encoding
  };

  explicit constexpr Hooks(const Facts& given) : facts(given) {}

  // Corrects what follows from the instruction's operands and traits. One with an effect is Fixed, and reads all.
  virtual void refine(const Inst& /*inst*/, Nature& /*nature*/) const {}

  const Facts facts;
};

}  // namespace tessera::outline
