// Turns the constraints of an inline assembly statement into operands.
//
// A clobbered register becomes an early output that nothing reads, so that no operand is given it.
#include "machine/inline_asm.h"

#include <algorithm>
#include <charconv>

#include "lower/abi/addresses.h"
#include "lower/abi/calling_state.h"
#include "lower/abi/calls.h"
#include "lower/abi/register_pairs.h"
#include "lower/hooks.h"
#include "lower/integer/integers.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr unsigned kMaxOperands = 40;  // with the clobbers, and several parts to an address, an Inst has room

struct Constraint {
  enum class Role : u8 { Input, Output, Label };
  Role role = Role::Input;
  bool indirect = false;  // `value` is the operand's address
  bool early = false;
  std::string_view codes;
  Type type;
  NodeId value;
  Access access;

  // What was chosen, beside the AsmOperand.
  bool is_tied_to = false;
  std::optional<unsigned> depth;  // on the register stack
  std::span<const Reg> pairs;     // see AsmRegisters
  u32 second_word = 0;            // then the constraint that is added for it
  bool is_second_word = false;
  NodeId result;
};

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view front = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(front.size() + 1, text.size()));
  return front;
}

// A letter, a number, a name in braces, or two letters after a caret.
std::string_view take_code(std::string_view& codes) {
  size_t length = 1;
  if (codes[0] == '{') {
    length = std::min(codes.find('}'), codes.size() - 1) + 1;
  } else if (codes[0] == '^' && codes.size() > 2) {
    codes.remove_prefix(1);
    length = 2;
  } else if (std::isdigit(codes[0]) != 0) {
    length = codes.find_first_not_of("0123456789");
  }
  const std::string_view code = codes.substr(0, length);
  codes.remove_prefix(code.size());
  return code;
}

std::string_view alternative(std::string_view codes, unsigned number) {
  if (codes.find('|') == std::string_view::npos) return codes;
  for (; number > 0; --number) take_until(codes, '|');
  return take_until(codes, '|');
}

std::optional<unsigned> number_in(std::string_view text) {
  unsigned number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

// Whether one of the words is this name, with a number in the place of any #.
bool is_listed(std::string_view words, std::string_view name) {
  const size_t first = std::min(name.find_first_of("0123456789"), name.size());
  const size_t last = std::min(name.find_first_not_of("0123456789", first), name.size());
  const std::string pattern = fmt::format("{}{}{}", name.substr(0, first), first == last ? "" : "#", name.substr(last));
  while (!words.empty())
    if (const std::string_view word = take_until(words, ' '); word == name || word == pattern) return true;
  return false;
}

// The name of a register may be in any case.
std::string_view with_plain_names(std::string_view constraints, Arena& arena) {
  std::string text(constraints);
  bool is_name = false;
  for (char& c : text) {
    is_name = c == '{' || (is_name && c != '}');
    if (is_name && c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return arena.copy(text);
}

bool is_one_of(std::string_view code, std::string_view letters) {
  return code.size() == 1 && letters.find(code[0]) != std::string_view::npos;
}

// The same low bits in a value of another type.
NodeId reinterpret(Lowering& lowering, NodeId value, Type to) {
  const Type from = lowering.type_of(value);
  if (from == to) return value;
  if (from.is_vector() && to.is_vector() && from.element() == to.element())
    return slice_lanes(lowering, value, 0, to.lanes());
  const NodeId bits = lowering.convert(Op::Bitcast, Type::integer(from.total_bits()), value);
  return lowering.convert(Op::Bitcast, to, lowering.resize(Op::ZExt, Type::integer(to.total_bits()), bits));
}

// It takes code to part the halves of a pair register, and none can follow a statement that has labels.
AsmRegisters by_words(Lowering& lowering, const AsmRegisters& whole) {
  const Target& target = lowering.target;
  Vec<Reg> halves(lowering.arena);
  for (const Reg pair : target[whole.reg_class].registers)
    if (whole.fixed == Reg::None || whole.fixed == pair) halves.append(target[pair].parts);
  return {target.class_of(target.pointer, lowering.info.features), Reg::None, target.pointer, halves};
}

class AsmLowering {
 public:
  AsmLowering(Lowering& lowering, const CallInfo& call, bool has_labels)
      : lowering_(lowering),
        hooks_(lowering.target.lowering->assembly),
        stack_(hooks_.facts.stack),
        call_(call),
        has_labels_(has_labels),
        result_type_(lowering.lowered_type(lowering.module.composite(call.signature).members[0])),
        text_(call.assembly.text) {}

  NodeId lower(Nodes args) {
    parse(args);
    choose_alternative();
    arrange_register_stack();
    add_second_words();
    for (u32 i = 0; i < constraints_.size(); ++i) pass(constraints_[i], operands_[i]);
    add_clobbers();
    FunctionInfo& info = lowering_.info;
    lowering_.calling.frame.is_observed = true;
    if (call_.assembly.align_stack) lowering_.calling.frame.has_calls = true;
    const AsmStatement statement{.text = lowering_.arena.copy(text_),
                                 .intel_dialect = call_.assembly.intel_dialect,
                                 .has_labels = has_labels_,
                                 .notes = {call_.notes->position, lowering_.arena.copy(call_.notes->sources)},
                                 .operands = operands_};
    info.statements.push_back(lowering_.arena.array(1, statement).data());
    push_inputs();
    read_outputs(lowering_.append(Op::InlineAsm, kVoid, arguments_, info.statements.size() - 1));
    return deliver_outputs();
  }

 private:
  [[noreturn]] void refuse() const {
    unsupported("the inline assembly constraints \"{}\" are not supported for their operands",
                call_.assembly.constraints);
  }

  Type output_type(u32 number) const {
    if (!result_type_.is_composite()) return number == 0 ? result_type_ : kVoid;
    const CompositeType& all = lowering_.module.composite(result_type_);
    return number < all.count ? lowering_.lowered_type(all.member(number)) : kVoid;
  }

  void parse(Nodes args) {
    u32 next_argument = 0;
    u32 next_output = 0;
    for (std::string_view rest = with_plain_names(call_.assembly.constraints, lowering_.arena); !rest.empty();) {
      std::string_view text = take_until(rest, ',');
      if (text.starts_with('~')) {
        clobbers_.push_back(text.substr(1));
        continue;
      }
      const std::string_view marks = text.substr(0, text.find_first_not_of("=!*&%"));
      const auto has = [&](char mark) { return marks.find(mark) != std::string_view::npos; };
      using enum Constraint::Role;
      Constraint constraint{has('=')   ? Output
                            : has('!') ? Label
                                       : Input,
                            has('*'), has('&'), text.substr(marks.size())};
      if (constraint.role == Input || constraint.indirect) {
        if (next_argument == args.size()) refuse();
        const ParamAttrs& attrs = call_.params[next_argument];
        const Type declared = lowering_.module.composite(call_.signature).members[next_argument + 1];
        if (constraint.indirect && declared.is_pointer()) constraint.access.address_space = declared.address_space();
        constraint.value = args[next_argument++];
        constraint.type =
            constraint.indirect ? lowering_.lowered_type(attrs.pointee) : lowering_.type_of(constraint.value);
      } else if (constraint.role == Output) {
        constraint.type = output_type(next_output++);
        if (constraint.type.is_void()) refuse();
      }
      constraints_.push_back(constraint);
    }
    if (constraints_.size() > kMaxOperands)
      unsupported("inline assembly with more than {} operands is not supported", kMaxOperands);
    if (next_argument != args.size() || !output_type(next_output).is_void()) refuse();
    operands_.resize(constraints_.size());
  }

  void choose_alternative() {
    unsigned last = 0;
    for (const Constraint& constraint : constraints_)
      last = std::max<unsigned>(last, std::ranges::count(constraint.codes, '|'));
    for (unsigned number = 0; number <= last; ++number)
      if (choose_all(number)) return;
    refuse();
  }

  bool choose_all(unsigned number) {
    for (Constraint& constraint : constraints_) constraint.is_tied_to = false;
    for (const Constraint& constraint : constraints_)
      if (const auto output = number_in(alternative(constraint.codes, number)); output && *output < constraints_.size())
        constraints_[*output].is_tied_to = true;
    u32 labels = 0;
    for (u32 i = 0; i < constraints_.size(); ++i) {
      operands_[i] = {};
      constraints_[i].depth.reset();
      constraints_[i].pairs = {};
      if (constraints_[i].role == Constraint::Role::Label)
        operands_[i] = {.kind = AsmOperand::Kind::Label, .constant = Operand::edge(++labels)};
      else if (!choose(i, alternative(constraints_[i].codes, number)))
        return false;
    }
    return true;
  }

  // A constant if it may be one; then memory for what is there already, and a register for what is not.
  bool choose(u32 index, std::string_view codes) {
    const Constraint& constraint = constraints_[index];
    const auto any_code = [&](bool (AsmLowering::*as)(u32, std::string_view)) {
      for (std::string_view rest = codes; !rest.empty();)
        if ((this->*as)(index, take_code(rest))) return true;
      return false;
    };
    if (const auto output = number_in(codes)) return as_tied(index, *output);
    if (any_code(&AsmLowering::as_constant)) return true;
    if ((constraint.indirect || constraint.codes == "p") && any_code(&AsmLowering::as_memory)) return true;
    return any_code(&AsmLowering::as_register) || any_code(&AsmLowering::as_memory);
  }

  bool as_tied(u32 index, u32 output) {
    if (output >= index || constraints_[index].role != Constraint::Role::Input ||
        constraints_[output].role != Constraint::Role::Output)
      return false;
    constraints_[index].depth = constraints_[output].depth;
    AsmOperand& operand = operands_[index] = operands_[output];
    operand.tied_to = output;
    if (constraints_[index].depth) return constraints_[index].type.is_float();
    operand.kind = AsmOperand::Kind::Input;
    operand.early_clobber = false;
    // The register must hold the wider of the two.
    const Type type = constraints_[index].type;
    if (type.is_composite()) return false;
    constraints_[index].pairs = constraints_[output].pairs;
    if (!constraints_[index].pairs.empty()) return type.total_bits() <= 2 * operand.type.total_bits();
    if (type.total_bits() <= operand.type.total_bits()) return true;
    operand.type = type;
    return type.is_integer() && !type.is_vector() && lowering_.is_legal(type) && operands_[output].type.is_integer();
  }

  bool as_constant(u32 index, std::string_view code) {
    const Constraint& constraint = constraints_[index];
    if (constraint.role != Constraint::Role::Input || constraint.indirect) return false;
    AsmOperand chosen{.kind = AsmOperand::Kind::Constant, .type = constraint.type};
    const Node& node = lowering_[constraint.value];
    if (node.op == Op::Const) {
      const i64 value = node.type == kI1 ? node.imm & 1 : node.imm;
      const bool generic = is_one_of(code, "inXg");
      if (!generic && !hooks_.accepts(code, value, node.type.bits(), lowering_.info.features)) return false;
      // A target's code that would take this as unsigned but not as signed means it so.
      const bool is_signed = generic || hooks_.accepts(code, value, 64, lowering_.info.features);
      chosen.constant = Operand::immediate(is_signed ? value : static_cast<i64>(node.unsigned_imm()));
    } else {
      const bool offered_register = constraint.codes.find_first_of("rm") != std::string_view::npos &&
                                    lowering_.info.options.relocation != Relocation::Static;
      if (!(is_one_of(code, "isX") || hooks_.is_symbol(code)) || offered_register) return false;
      const std::optional<i64> offset = node.op == Op::Add ? lowering_.constant_value(node.arg[1]) : std::nullopt;
      const Node& address = lowering_[bare_symbol_in(lowering_, offset ? node.arg[0] : constraint.value)];
      if (address.op != Op::Address) return false;
      chosen.constant = Operand::symbol(address.symbol().id, address.symbol().offset + offset.value_or(0));
    }
    operands_[index] = chosen;
    return true;
  }

  bool as_memory(u32 index, std::string_view code) {
    const Constraint& constraint = constraints_[index];
    if (constraint.is_tied_to || !(is_one_of(code, "moV<>gXp") || hooks_.is_memory(code))) return false;
    operands_[index] = {
        .kind = AsmOperand::Kind::Memory, .type = constraint.type, .address_space = constraint.access.address_space};
    return true;
  }

  bool as_register(u32 index, std::string_view code) {
    Constraint& constraint = constraints_[index];
    const bool is_output = constraint.role == Constraint::Role::Output;
    const Type type = constraint.type;
    if (type.is_composite() || type.is_void() || type.kind() == Type::Kind::Other) return false;
    if (const auto depth = stack_ != nullptr ? stack_->depth_named(code) : std::nullopt) {
      if (!stack_->can_hold(type)) return false;
      constraint.depth = depth;
      operands_[index] = {.kind = AsmOperand::Kind::Constant, .constant = Operand::immediate(0)};
      return true;
    }
    const std::string condition = hooks_.condition_text(code, index);
    const bool any = is_one_of(code, "gXp") || !condition.empty();
    AsmRegisters allowed = hooks_.registers(any ? "r" : code, condition.empty() ? type : kI8, lowering_.info.features);
    if (allowed.reg_class == RegClassId::None) return false;
    if (has_labels_ && is_output && allowed.reg_class == lowering_.target.pair_class)
      allowed = by_words(lowering_, allowed);
    text_ += condition;
    constraint.pairs = allowed.pairs;
    operands_[index] = {.kind = is_output ? AsmOperand::Kind::Output : AsmOperand::Kind::Input,
                        .type = allowed.carrier,
                        .reg_class = allowed.reg_class,
                        .fixed = allowed.fixed,
                        .early_clobber = constraint.early};
    return true;
  }

  Type two_words() const { return Type::integer(2 * lowering_.target.pointer.bits()); }

  std::span<const Reg> free_pair(std::span<const Reg> pairs) const {
    if (pairs.size() == 2) return pairs;
    const FunctionInfo& info = lowering_.info;
    const auto units = [&](Reg reg) { return reg == Reg::None ? 0 : info.target[reg].units; };
    UnitMask taken = info.policy.reserved | units(info.policy.frame_register);
    for (const AsmOperand& operand : operands_) taken |= units(operand.fixed);
    for (const Constraint& other : constraints_)
      if (other.pairs.size() == 2) taken |= units(other.pairs[0]) | units(other.pairs[1]);
    for (const std::string_view code : clobbers_)
      taken |= units(hooks_.registers(code, info.target.pointer, info.features).fixed);
    for (; !pairs.empty(); pairs = pairs.subspan(2))
      if (((units(pairs[0]) | units(pairs[1])) & taken) == 0) return pairs.first(2);
    unsupported("inline assembly needs more registers than there are");
  }

  void add_second_words() {
    const Type word = lowering_.target.pointer;
    for (u32 i = 0, stated = constraints_.size(); i < stated; ++i) {
      Constraint& first = constraints_[i];
      if (first.pairs.empty()) continue;
      const bool is_tied = operands_[i].tied_to != AsmOperand::kUntied;
      first.pairs = is_tied ? constraints_[operands_[i].tied_to].pairs : free_pair(first.pairs);
      Constraint second{.role = first.role, .type = word, .is_second_word = true};
      if (first.role == Constraint::Role::Input) {
        const Limbs words = limbs_of(lowering_, reinterpret(lowering_, input_value(first), two_words()));
        first.value = words[lowering_.target.big_endian ? 1 : 0];
        second.value = words[lowering_.target.big_endian ? 0 : 1];
        first.indirect = false;
      }
      AsmOperand operand = operands_[i];
      operands_[i].fixed = first.pairs[0];
      operands_[i].starts_pair = true;
      operand.fixed = first.pairs[1];
      if (is_tied) operand.tied_to = constraints_[operand.tied_to].second_word;
      first.second_word = constraints_.size();
      constraints_.push_back(second);
      operands_.push_back(operand);
    }
  }

  NodeId whole_result(const Constraint& output) {
    if (output.pairs.empty()) return out_of_register(lowering_, output.result);
    NodeId words[] = {output.result, constraints_[output.second_word].result};
    if (lowering_.target.big_endian) std::swap(words[0], words[1]);
    return join_limbs(lowering_, two_words(), words);
  }

  bool needs_no_code(const Constraint& output) const {
    if (output.indirect || !output.result) return false;
    if (!output.pairs.empty()) return output.type == two_words();
    return lowering_.type_of(output.result) == output.type && lowering_.is_legal(output.type);
  }

  // Gives every operand on the register stack its depth, and writes its name into the text.
  void arrange_register_stack() {
    for (u32 i = 0; i < constraints_.size(); ++i)
      if (const std::optional<unsigned> depth = constraints_[i].depth)
        stacked_.push_back({.number = i,
                            .depth = *depth,
                            .is_input = constraints_[i].role == Constraint::Role::Input,
                            .is_popped = operands_[i].tied_to != AsmOperand::kUntied});
    if (!stacked_.empty() && !stack_->arrange(stacked_, clobbers_)) refuse();
    for (const StackedOperand& each : stacked_)
      substitute(each.number, stack_->name(each.depth, call_.assembly.intel_dialect));
  }

  void substitute(unsigned number, const std::string& name) {
    for (size_t at = text_.find('$'); at != std::string::npos && at + 1 < text_.size(); at = text_.find('$', at + 2)) {
      const bool braced = text_[at + 1] == '{';
      if (number_in(std::string_view(text_).substr(at + (braced ? 2 : 1))) != number) continue;
      const size_t end = braced ? text_.find('}', at) + 1 : text_.find_first_not_of("0123456789", at + 1);
      text_.replace(at, end - at, name);
    }
  }

  NodeId input_value(const Constraint& constraint) {
    return constraint.indirect ? lowering_.load(constraint.type, constraint.value, constraint.access)
                               : constraint.value;
  }

  void pass(Constraint& constraint, AsmOperand& operand) {
    operand.argument = arguments_.size();
    if (operand.fixed != Reg::None) note_register(operand.fixed);
    if (constraint.depth) {
      if (constraint.role == Constraint::Role::Input)
        constraint.value = lowering_.convert(Op::FpExt, stack_->held, input_value(constraint));
    } else if (operand.kind == AsmOperand::Kind::Input) {
      arguments_.push_back(into_register(lowering_, reinterpret(lowering_, input_value(constraint), operand.type)));
    } else if (operand.kind == AsmOperand::Kind::Memory) {
      if (!constraint.indirect && constraint.codes != "p") move_to_memory(constraint);
      arguments_.push_back(constraint.value);
    }
  }

  void move_to_memory(Constraint& constraint) {
    const u32 align = lowering_.module.align_of(constraint.type);
    const NodeId address = lowering_.temporary(lowering_.module.alloc_size(constraint.type), align);
    constraint.access = Access::aligned(align);
    if (constraint.role == Constraint::Role::Input) lowering_.store(constraint.value, address, constraint.access);
    constraint.value = address;
  }

  void note_register(Reg reg) { lowering_.calling.named_by_assembly |= lowering_.target[reg].units; }

  void add_clobbers() {
    for (const std::string_view code : clobbers_) {
      const bool is_braced = code.size() > 2 && code.starts_with('{') && code.ends_with('}');
      const std::string_view name = is_braced ? code.substr(1, code.size() - 2) : code;
      // Front ends add these on any target.
      if (is_listed("memory cc dirflag fpsr flags", name)) continue;
      const AsmRegisters named = hooks_.registers(code, lowering_.target.pointer, lowering_.info.features);
      if (named.fixed == Reg::None && !is_listed(hooks_.facts.other_clobbers, name))
        unsupported("a clobber of the unknown register '{}' is not supported in inline assembly", name);
      if (named.fixed == Reg::None || named.fixed == lowering_.target.lowering->facts.stack_pointer) continue;
      note_register(named.fixed);
      clobber(named);
    }
  }

  // Outputs and earlier clobbers may have a part of the register already.
  void clobber(const AsmRegisters& named) {
    const Target& target = lowering_.target;
    const auto units_of = [&](AsmOperand::Kind kind) {
      UnitMask units = 0;
      for (const AsmOperand& operand : operands_)
        if (operand.kind == kind && operand.fixed != Reg::None) units |= target[operand.fixed].units;
      return units & target[named.fixed].units;
    };
    const UnitMask written = units_of(AsmOperand::Kind::Output);
    if (written == target[named.fixed].units) return;
    if (written != 0) {
      for (const Reg part : target[named.fixed].parts) {
        const auto has_part = [&](const RegClass& each) { return std::ranges::count(each.registers, part) != 0; };
        if (const auto found = std::ranges::find_if(target.classes, has_part); found != target.classes.end())
          clobber({static_cast<RegClassId>(found - target.classes.begin()), part, kI32});
      }
      return;
    }
    operands_.push_back({.kind = AsmOperand::Kind::Output,
                         .type = named.carrier,
                         .reg_class = named.reg_class,
                         .fixed = named.fixed,
                         .early_clobber = units_of(AsmOperand::Kind::Input) == 0,
                         .result = AsmOperand::kNoResult});
  }

  void push_inputs() {
    if (stacked_.empty()) return;
    for (StackedOperand& each : stacked_) each.value = constraints_[each.number].value;
    stack_->push_inputs(lowering_, stacked_);
  }

  void read_outputs(NodeId statement) {
    u8 results = 0;
    for (u32 i = 0; i < constraints_.size(); ++i) {
      if (operands_[i].kind != AsmOperand::Kind::Output) continue;
      operands_[i].result = results;
      constraints_[i].result = lowering_.append(Op::Result, operands_[i].type, {&statement, 1}, results++);
    }
    if (stacked_.empty()) return;
    stack_->pop_outputs(lowering_, stacked_);
    for (const StackedOperand& each : stacked_)
      if (!each.is_input) constraints_[each.number].result = each.value;
  }

  NodeId deliver_outputs() {
    Vec<NodeId> values(lowering_.arena);
    for (const Constraint& output : constraints_) {
      if (has_labels_ && output.depth) refuse();
      if (output.role != Constraint::Role::Output || output.is_second_word || (output.indirect && !output.result))
        continue;
      // Nothing can run between a statement with labels and its successors.
      if (has_labels_ && !needs_no_code(output)) refuse();
      const NodeId value = !output.result ? lowering_.load(output.type, output.value, output.access)
                           : output.depth ? lowering_.convert(Op::FpTrunc, output.type, output.result)
                                          : reinterpret(lowering_, whole_result(output), output.type);
      if (output.indirect)
        lowering_.store(value, output.value, output.access);
      else
        values.push_back(value);
    }
    if (result_type_.is_composite()) return lowering_.append(Op::Parts, result_type_, values);
    return values.empty() ? NodeId() : values[0];
  }

  Lowering& lowering_;
  const AsmHooks& hooks_;
  const RegisterStack* stack_;
  const CallInfo& call_;
  bool has_labels_;
  Type result_type_;
  std::string text_;
  Vec<Constraint> constraints_{lowering_.arena};
  Vec<AsmOperand> operands_{lowering_.arena};  // one for each constraint, and then the clobbers
  Vec<std::string_view> clobbers_{lowering_.arena};
  Vec<NodeId> arguments_{lowering_.arena};
  Vec<StackedOperand> stacked_{lowering_.arena};
};

}  // namespace

NodeId lower_inline_asm(Lowering& lowering, const CallInfo& call, Nodes args, bool has_labels) {
  return AsmLowering(lowering, call, has_labels).lower(args);
}

}  // namespace tessera
