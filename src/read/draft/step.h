// One instruction or constant of a draft, and how it goes through the builder.
#pragma once

#include "read/builder.h"

namespace tessera::read {

using StepId = Id<struct StepTag>;

struct Step {
  enum class Kind : u8 {
    // Constants, which belong to no function
    Integer,  // imm, sign-extended
    Float,    // imm is its bits
    Zero,
    Address,  // imm is the symbol
    // What the builder never sees
    Parameter,  // imm is its position
    Get,        // imm is the variable
    Set,
    // Instructions
    Slot,
    Binary,   // imm is the Op
    Compare,  // imm is the predicate
    Negate,
    Select,
    Cast,     // imm is the CastKind
    Extract,  // imm is the index
    Insert,
    Element,
    Member,
    Load,  // imm is the Access, whose alignment is the type's unless `is_unaligned`
    Store,
    Update,  // imm is the operation, as in bitcode
    CompareExchange,
    Call,  // the callee, then the arguments
    // Terminators
    Jump,
    Branch,
    Switch,  // the value, then each case's. The first target is the default
    Return,
    Unreachable,
  };

  bool is_constant() const { return kind <= Kind::Address; }
  bool is_terminator() const { return kind >= Kind::Jump; }

  Kind kind = Kind::Zero;
  bool is_unaligned = false;
  Type type;  // that the instruction names, if it names one
  u64 imm = 0;
  std::span<const BlockRef> targets;
  const AttributeList* attributes = nullptr;  // of a call

  // The draft fills these in.
  std::span<const StepId> operands;
  Type result;
  NodeId checked;  // its node in the draft's own graph
  SymbolId function;
  BlockRef block;
  u32 number = 0;  // within its function
  StepId next;     // in its block
};

// Gives none if there is no result. A step that the builder never sees gives an undefined value of its type.
NodeId take_step(Builder& builder, const Step& step, Nodes operands);

}  // namespace tessera::read
