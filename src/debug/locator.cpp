#include "debug/locator.h"

namespace tessera::debug {
namespace {

constexpr unsigned kDeepestRecomputation = 3;

// Zero if DWARF has no step that gives the same low bits.
u8 step_for(Op operation) {
  switch (operation) {
    case Op::Add: return op::kPlus;
    case Op::Sub: return op::kMinus;
    case Op::Mul: return op::kMul;
    case Op::And: return op::kAnd;
    case Op::Or: return op::kOr;
    case Op::Xor: return op::kXor;
    case Op::Shl: return op::kShl;
    case Op::LShr: return op::kShr;
    default: return 0;
  }
}

}  // namespace

Locator::Locator(const MachineFunction& function, const Places& places)
    : function_(function),
      target_(function.info.target),
      trail_(*function.info.debug),
      graph_(trail_.lowered),
      places_(places),
      word_bits_(target_.pointer.bits()),
      entry_value_(dwarf_version(function.info.module) >= 5 ? op::kEntryValue : op::kGnuEntryValue) {}

std::string_view Locator::locate(std::span<const Binding*> bindings, bool is_in_frame) {
  bytes_.clear();
  consulted = 0;
  is_in_frame_ = is_in_frame;
  ExpressionWriter out(bytes_, function_.info.module.layout);
  std::ranges::sort(bindings, {}, [](const Binding* each) { return std::pair(each->formula.fragment.offset, each); });
  for (const Binding* binding : bindings) add(*binding, out);
  return bytes_;
}

std::string_view Locator::compute(NodeId lowered) {
  bytes_.clear();
  is_in_frame_ = false;
  ExpressionWriter out(bytes_, function_.info.module.layout);
  return push(lowered, 0, out) ? bytes_ : std::string_view();
}

void Locator::add(const Binding& binding, ExpressionWriter& out) {
  const Formula& formula = binding.formula;
  const bool is_plain =
      formula.is_understood && formula.steps.empty() && !binding.is_address && !binding.operands.empty();
  if (!is_plain) {
    const auto push_operand = [&](u64 index) {
      return index < binding.operands.size() && push(binding.operands[index], out);
    };
    out.piece(formula.fragment, [&] { return out.steps(formula, push_operand); });
  } else if (const DebugNode* constant = binding.operands[0].constant) {
    out.piece(formula.fragment, [&] { return locate_constant(constant->value, constant->size, out); });
  } else if (const Derivation* derivation = removed(binding.operands[0].node)) {
    out.piece(formula.fragment, [&] {
      if (!push(*derivation, out)) return false;
      out.byte(op::kStackValue);
      return true;
    });
  } else if (const NodeId id = binding.operands[0].node ? trail_.lowered_as[binding.operands[0].node] : NodeId()) {
    if (!add_parts(graph_[id], formula.fragment, out))
      out.piece(formula.fragment, [&] { return locate_value(id, graph_[id].type.total_bits(), out); });
  }
}

// A number of an illegal type is in one wider piece, or in several, least significant first.
bool Locator::add_parts(const Node& whole, const Fragment& fragment, ExpressionWriter& out) {
  if (whole.op != Op::Parts) return false;
  const Nodes parts = graph_.args(whole);
  if (whole.type.is_composite() || whole.type.is_vector() || parts.empty()) return true;
  if (parts.size() == 1) {
    if (whole.type.is_float() && add_parts(graph_[parts[0]], fragment, out)) return true;
    if (graph_[parts[0]].type.is_integer())
      out.piece(fragment, [&] { return locate_value(parts[0], whole.type.bits(), out); });
    return true;
  }
  const unsigned bits = graph_[parts[0]].type.bits();
  if (bits * parts.size() != whole.type.bits() || whole.type.bits() > fragment.size) return true;
  for (size_t i = 0; i < parts.size(); ++i) {
    const NodeId part = parts[target_.big_endian ? parts.size() - 1 - i : i];
    out.piece({fragment.offset + i * bits, bits}, [&] { return locate_value(part, bits, out); });
  }
  return true;
}

bool Locator::locate_constant(i64 value, unsigned bits, ExpressionWriter& out) const {
  if (bits > 64) return false;
  if (bits > word_bits_) {
    out.byte(op::kImplicit);
    out.byte(sizeof value);
    out.integer(value, sizeof value);
  } else {
    out.constant(bits == 1 ? value & 1 : value);
    out.byte(op::kStackValue);
  }
  return true;
}

bool Locator::locate_value(NodeId id, unsigned bits, ExpressionWriter& out) {
  if (graph_[id].op == Op::Const) return locate_constant(graph_[id].imm, bits, out);
  const Whereabouts found = bits % 8 == 0 ? find(id, bits / 8) : Whereabouts();
  if (found.kind == Whereabouts::Kind::Register) {
    out.in_register(found.reg);
  } else if (found.kind == Whereabouts::Kind::Memory) {
    out.based(found.reg, found.offset);
  } else {
    if (!push(id, 0, out)) return false;
    if (bits % 8 != 0) out.extend(bits, false);
    out.byte(op::kStackValue);
  }
  return true;
}

bool Locator::push(const DebugOperand& operand, ExpressionWriter& out) {
  if (operand.constant != nullptr) {
    out.constant(operand.constant->value);
    return operand.constant->size <= word_bits_;
  }
  if (const Derivation* derivation = removed(operand.node)) return push(*derivation, out);
  const NodeId id = operand.node ? trail_.lowered_as[operand.node] : NodeId();
  if (!id || !push(id, 0, out)) return false;
  out.extend(graph_[id].type.bits(), false);
  return true;
}

bool Locator::push(const Derivation& derivation, ExpressionWriter& out) {
  if (!push_sum(derivation.whole, out)) return false;
  if (!derivation.dividend.empty()) {
    if (!push_sum(derivation.dividend, out)) return false;
    out.constant(derivation.divisor);
    out.byte(op::kDiv);
    out.byte(op::kPlus);
  }
  out.extend(derivation.bits, false);
  return true;
}

bool Locator::push_term(NodeId source, ExpressionWriter& out) {
  const size_t size = bytes_.size();
  if (const NodeId id = trail_.lowered_as[source]; id && push(id, 0, out)) return true;
  bytes_.resize(size);
  const Derivation* derivation = trail_.source.source_map.derivation_of(source);
  return derivation != nullptr && trail_.source[source].op == Op::Phi && push(*derivation, out);
}

const Derivation* Locator::removed(NodeId source) const {
  return source && trail_.source[source].op == Op::Undef ? trail_.source.source_map.derivation_of(source) : nullptr;
}

bool Locator::push_sum(std::span<const Derivation::Term> terms, ExpressionWriter& out) {
  for (const Derivation::Term& term : terms) {
    if (term.node && !push_term(term.node, out)) return false;
    if (!term.node || term.factor != 1) out.constant(term.factor);
    if (term.node && term.factor != 1) out.byte(op::kMul);
    if (&term != terms.data()) out.byte(op::kPlus);
  }
  return true;
}

// The bits above the node's own are left as they come.
bool Locator::push(NodeId id, unsigned depth, ExpressionWriter& out) {
  const Node& node = graph_[id];
  if (!is_word(node.type)) return false;
  if (node.op == Op::Const) {
    out.constant(node.imm);
    return true;
  }
  const unsigned bytes = node.type.store_bytes();
  const Whereabouts found = node.op == Op::Slot ? find_slot(node.slot()) : find(id, bytes);
  if (found.kind == Whereabouts::Kind::Unknown) return depth < kDeepestRecomputation && recompute(node, depth + 1, out);
  if (found.kind == Whereabouts::Kind::AtEntry) {
    out.byte(entry_value_);
    out.byte(1);  // the length of what follows: no integer argument's register has a longer number
    out.in_register(found.reg);
    return true;
  }
  out.based(found.reg, found.offset);
  if (found.kind == Whereabouts::Kind::Memory && node.op != Op::Slot) {
    out.byte(op::kDerefSize);
    out.byte(bytes);
  }
  return true;
}

bool Locator::recompute(const Node& node, unsigned depth, ExpressionWriter& out) {
  const bool extends = node.op == Op::ZExt || node.op == Op::SExt;
  const bool passes = node.op == Op::Trunc || node.op == Op::AnyExt || (node.op == Op::Parts && node.count == 1);
  const u8 step = step_for(node.op);
  if ((!extends && !passes && step == 0) || !push(node.arg[0], depth, out)) return false;
  if (extends || node.op == Op::LShr) out.extend(graph_[node.arg[0]].type.bits(), node.op == Op::SExt);
  if (step == 0) return true;
  if (!push(node.arg[1], depth, out)) return false;
  if ((step == op::kShl || step == op::kShr) && graph_[node.arg[1]].op != Op::Const)
    out.extend(graph_[node.arg[1]].type.bits(), false);
  out.byte(step);
  return true;
}

// `bytes` are the low ones of the value.
Locator::Whereabouts Locator::find(NodeId id, unsigned bytes) {
  const Node& node = graph_[id];
  const VReg value = places_.value_of(id);
  if (value) consulted |= mask_of(value);
  const Place place = value ? places_.find(value) : Place();
  const auto in_memory = [&](SlotRef slot, unsigned stored) {
    if (target_.big_endian && stored > bytes) slot.offset += static_cast<i32>(stored - bytes);
    return find_slot(slot);
  };
  if (place && is_register(place)) {
    // A tuple has no number of its own.
    const RegInfo& reg = target_.registers[place.index];
    return reg.dwarf != 0 || place.index == 0 ? Whereabouts{Whereabouts::Kind::Register, reg.dwarf} : Whereabouts();
  }
  if (place && value < places_.frame()) return in_memory({slot_at(place)}, function_.vregs[value].bytes);
  if (node.op == Op::Load && node.access().invariant != 0 && graph_[node.arg[0]].op == Op::Slot)
    return in_memory(graph_[node.arg[0]].slot(), node.type.store_bytes());
  if (node.op == Op::Argument && is_word(node.type))
    return {Whereabouts::Kind::AtEntry, target_.registers[node.imm].dwarf};
  return {};
}

Locator::Whereabouts Locator::find_slot(SlotRef slot) {
  consulted |= mask_of(places_.frame());
  if (slot.id.index >= trail_.slots.size() || (!is_in_frame_ && !places_.find(places_.frame()))) return {};
  const auto [base, offset] = trail_.slots[slot.id];
  if (base == Reg::None) return {};
  return {Whereabouts::Kind::Memory, target_[base].dwarf, offset + slot.offset};
}

}  // namespace tessera::debug
