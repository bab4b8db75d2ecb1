// A statement of inline assembly, from lowering to emission.
//
// The lowered Op::InlineAsm node has the statement's number in FunctionInfo::statements as its imm. Its arguments
// and its Result nodes are named by AsmOperand::argument and AsmOperand::result. The kInlineAsm instruction has the
// same number as operand 0, and then each AsmOperand's machine operands, in order.
// It counts as reading and writing memory and as writing the flags. With labels it is a terminator, and kJump follows.
#pragma once

#include "machine/machine.h"

namespace tessera {

// What `$N` stands for.
struct AsmOperand {
  enum class Kind : u8 {
    Output,    // a def
    Input,     // a use
    Memory,    // the parts of an address
    Constant,  // an Imm or a Symbol
    Label,     // an Edge
  };
  static constexpr u8 kUntied = 255, kNoResult = 255;

  Kind kind = Kind::Input;
  Type type;  // of the value, which decides the name under which a register is printed
  RegClassId reg_class = RegClassId::None;
  Reg fixed = Reg::None;
  bool early_clobber = false;
  u8 tied_to = kUntied;   // of an Input: the AsmOperand that is its Output
  u8 argument = 0;        // of an Input or Memory
  u8 result = 0;          // of an Output; kNoResult for a clobbered register
  u16 address_space = 0;  // of a Memory
  Operand constant;       // of a Constant or a Label

  // Where it is among the instruction's operands. Selection sets these.
  u8 first = 0;
  u8 count = 0;
  bool starts_pair = false;  // the text means this register and another, which is a later operand
};

struct AsmStatement {
  std::string_view text;
  bool intel_dialect = false;
  bool has_labels = false;
  CallNotes notes;
  std::span<AsmOperand> operands;  // by N; those that the text cannot name come last
};

inline const AsmStatement& statement_of(const FunctionInfo& info, const Inst& inst) {
  return *info.statements[inst[0].imm];
}

}  // namespace tessera
