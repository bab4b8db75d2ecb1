// What the constraints of inline assembly mean on a target. A code is a letter or two, or a register's name in braces.
#pragma once

#include <string>

#include "lower/build/builder.h"

namespace tessera {

// The registers that a constraint allows.
struct AsmRegisters {
  RegClassId reg_class = RegClassId::None;
  Reg fixed = Reg::None;
  Type carrier;  // the legal type in which the value sits there
  // For a value of two words, each in a register of the class: the choices, two by two. The text names the first of
  // each two, which holds the word that comes first in memory.
  std::span<const Reg> pairs = {};
};

struct StackedOperand {
  u32 number;  // among the statement's constraints
  unsigned depth;
  bool is_input;
  bool is_popped;  // by the statement itself; at first, whether it is tied to an output
  NodeId value = {};
};

// Registers that the allocator does not know, which the target's own code fills before a statement and empties after
// it.
class RegisterStack {
 public:
  explicit constexpr RegisterStack(Type type) : held(type) {}

  // For a code that names a place there. Only `arrange` need make sense of the number.
  virtual std::optional<unsigned> depth_named(std::string_view code) const = 0;
  virtual bool can_hold(Type type) const = 0;
  // Settles `depth` and `is_popped`; false if the operands cannot lie as they ask.
  virtual bool arrange(std::span<StackedOperand> operands, std::span<const std::string_view> clobbers) const = 0;
  virtual std::string name(unsigned depth, bool intel_dialect) const = 0;
  virtual void push_inputs(Lowering& lowering, std::span<const StackedOperand> operands) const = 0;
  // Gives the outputs their values, and leaves the stack empty.
  virtual void pop_outputs(Lowering& lowering, std::span<StackedOperand> operands) const = 0;

  const Type held;  // the float type of every value there

 protected:
  ~RegisterStack() = default;
};

class AsmHooks {
 public:
  struct Facts {
    // What else assembly may say that it clobbers, as words. A # stands for a number.
    std::string_view other_clobbers;
    // The target's pattern for a memory operand, whose last part is the address space. With none, such an operand is
    // a base register alone.
    bool (*match_address)(Selector& selector, NodeId address, i64 space, Operand* parts) = nullptr;
    RegClassId address_class = RegClassId::None;  // for its base, if not every register can be one
    const RegisterStack* stack = nullptr;
  };

  explicit constexpr AsmHooks(const Facts& given) : facts(given) {}

  // No class if the code's registers cannot hold `type`.
  virtual AsmRegisters registers(std::string_view code, Type type, Features features) const = 0;
  // Whether a code of the target's own accepts this constant.
  virtual bool accepts(std::string_view code, i64 value, unsigned bits, Features features) const = 0;
  // Whether a code of the target's own stands for memory, or for a symbol's address.
  virtual bool is_memory(std::string_view /*code*/) const { return false; }
  virtual bool is_symbol(std::string_view /*code*/) const { return false; }
  // For a code that names a condition: text that leaves it, as 0 or 1, in the byte operand `number`. Else empty.
  virtual std::string condition_text(std::string_view /*code*/, unsigned /*number*/) const { return {}; }

  const Facts facts;

 protected:
  ~AsmHooks() = default;
};

}  // namespace tessera
