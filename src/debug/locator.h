// Says in DWARF where values are, or how to compute them from those that are still there.
#pragma once

#include "debug/bindings.h"
#include "debug/places.h"

namespace tessera::debug {

class Locator {
 public:
  Locator(const MachineFunction& function, const Places& places);

  // These two give nothing if they cannot tell. A result lasts until the next call.
  // `bindings` are those of one variable. With `is_in_frame`, the frame is taken to stand.
  std::string_view locate(std::span<const Binding*> bindings, bool is_in_frame);
  std::string_view compute(NodeId lowered);

  ValueMask consulted = 0;  // by the latest of them

 private:
  // Where a node's value lies: a register, memory at an address, or else only in the caller's account of the call.
  struct Whereabouts {
    enum class Kind : u8 { Unknown, Register, Memory, AtEntry };
    Kind kind = Kind::Unknown;
    u16 reg = 0;
    i64 offset = 0;
  };

  void add(const Binding& binding, ExpressionWriter& out);
  bool add_parts(const Node& whole, const Fragment& fragment, ExpressionWriter& out);
  bool locate_value(NodeId id, unsigned bits, ExpressionWriter& out);
  bool locate_constant(i64 value, unsigned bits, ExpressionWriter& out) const;
  bool push(const DebugOperand& operand, ExpressionWriter& out);
  bool push(const Derivation& derivation, ExpressionWriter& out);
  bool push_sum(std::span<const Derivation::Term> terms, ExpressionWriter& out);
  bool push_term(NodeId source, ExpressionWriter& out);
  const Derivation* removed(NodeId source) const;
  bool push(NodeId id, unsigned depth, ExpressionWriter& out);
  bool recompute(const Node& node, unsigned depth, ExpressionWriter& out);
  Whereabouts find(NodeId id, unsigned bytes);
  Whereabouts find_slot(SlotRef slot);
  bool is_word(Type type) const { return type.is_integer() && !type.is_vector() && type.bits() <= word_bits_; }

  const MachineFunction& function_;
  const Target& target_;
  const DebugTrail& trail_;
  const Graph& graph_;
  const Places& places_;
  unsigned word_bits_;
  u8 entry_value_;
  bool is_in_frame_ = false;
  std::string bytes_;
};

}  // namespace tessera::debug
