#include "lower/intrinsic/instructions.h"

#include <algorithm>

#include "lower/intrinsic/intrinsics.h"
#include "lower/vector/vector.h"

namespace tessera {
namespace {

using Kind = IntrinsicOperand::Kind;

enum class Fit : u8 {
  Exact,
  PaddedResults,
  Padded,
  Loose,  // the name says all, and the types only carry bits
};

std::span<const IntrinsicForm> forms_named(const Target& target, std::string_view name) {
  const auto found = std::ranges::equal_range(target.intrinsics, name, {}, &IntrinsicForm::name);
  return {found.begin(), found.end()};
}

std::span<const IntrinsicForm> forms_serving(const Target& target, Service service) {
  return target.intrinsics.subspan(target[service].first_form, target[service].form_count);
}

bool has_features(const Lowering& lowering, const IntrinsicForm& form) {
  return (lowering.target.insts[form.opcode].features & ~lowering.info.features) == 0;
}

bool has_any(const Lowering& lowering, std::span<const IntrinsicForm> forms) {
  return std::ranges::any_of(forms, [&](const IntrinsicForm& form) { return has_features(lowering, form); });
}

bool fits(Type given, Type wanted, Fit fit) {
  if (!given.is_integer() && !given.is_float()) return false;
  if (given.element() == wanted.element() && given.total_bits() == wanted.total_bits()) return true;
  if (fit == Fit::Exact) return false;
  if (fit != Fit::Loose) return given.element() == wanted.element() && given.total_bits() < wanted.total_bits();
  if (given.is_vector() || given.total_bits() == wanted.total_bits()) return given.total_bits() == wanted.total_bits();
  return given.is_integer() && wanted.is_integer() && given.bits() <= 64;
}

// A constant, or one that fills a vector, with or without its sign.
std::optional<i64> number_for(Lowering& lowering, NodeId argument, const IntrinsicOperand& operand) {
  const Type type = lowering.type_of(argument);
  const std::optional<i64> value =
      type.is_vector() ? vectors::uniform_constant(lowering, argument) : lowering.constant_value(argument);
  if (!value || !type.is_integer()) return std::nullopt;
  for (const i64 number : {*value, static_cast<i64>(*value & low_bits(type.bits()))})
    if (number >= operand.least && number <= operand.greatest) return number;
  return std::nullopt;
}

// Results of the instruction that the caller does not list are dropped.
bool fits(Lowering& lowering, const IntrinsicForm& form, std::span<const Type> results, Nodes args, Fit fit) {
  if (args.size() != form.inputs.size() || results.size() > form.results.size()) return false;
  for (size_t i = 0; i < results.size(); ++i)
    if (!fits(results[i], form.results[i].type, fit)) return false;
  return std::ranges::equal(args, form.inputs, [&](NodeId argument, const IntrinsicOperand& operand) {
    if (operand.kind == Kind::Number) return number_for(lowering, argument, operand).has_value();
    const Type type = lowering.type_of(argument);
    if (operand.kind == Kind::Address) return type == lowering.target.pointer;
    return fits(type, operand.type, fit == Fit::PaddedResults ? Fit::Exact : fit);
  });
}

// The same bits, or the first lanes, as another type. Lanes that are added hold anything.
NodeId reshape(Lowering& lowering, Type to, NodeId value) {
  const Type from = lowering.type_of(value);
  if (from.total_bits() == to.total_bits()) return lowering.convert(Op::Bitcast, to, value);
  if (!from.is_vector() && !to.is_vector()) return lowering.resize(Op::ZExt, to, value);
  if (from.total_bits() > to.total_bits()) {
    const NodeId cast = lowering.convert(Op::Bitcast, to.with_lanes(from.total_bits() / to.bits()), value);
    return to.is_vector() ? vectors::slice(lowering, cast, 0, to.lanes()) : vectors::lane_of(lowering, cast, 0);
  }
  const unsigned lanes = to.total_bits() / from.bits();
  if (from.is_vector()) {
    const auto source = [&](unsigned lane) { return lane < from.lanes() ? i64{lane} : -1; };
    return lowering.convert(Op::Bitcast, to, vectors::shuffle_by(lowering, value, {}, lanes, source));
  }
  const NodeId first = lowering.constant(kI32, 0);
  return lowering.convert(Op::Bitcast, to,
                          vectors::insert_lane(lowering, lowering.undef(from.with_lanes(lanes)), value, first));
}

// `argument` with all the lanes of `type`. Of its own, only those in the set `used` are kept.
NodeId pad(Lowering& lowering, Type type, NodeId argument, u32 used, Padding padding) {
  const bool is_scalar = lowering.type_of(argument).lanes() <= 1;
  if (used == low_bits(type.lanes()) || used == 0) return argument;
  const NodeId zeros = lowering.constant(type, 0);
  if (is_scalar || used == 1) {
    const NodeId first = lowering.type_of(argument).is_vector() ? vectors::lane_of(lowering, argument, 0) : argument;
    return padding == Padding::Zeros ? vectors::insert_lane(lowering, zeros, first, lowering.constant(kI32, 0))
                                     : vectors::splat(lowering, type, first);
  }
  return vectors::shuffle_by(lowering, reshape(lowering, type, argument), zeros, type.lanes(), [&](unsigned lane) {
    if (padding == Padding::Repeats) return lane % lowering.type_of(argument).lanes();
    return (used >> lane & 1) != 0 ? lane : type.lanes();
  });
}

// The set of an argument's lanes that are in use. Clang leaves all but the first undefined for a scalar operation.
u32 used_lanes(Lowering& lowering, NodeId argument) {
  const unsigned lanes = lowering.type_of(argument).lanes();
  u32 used = lanes == 0 ? 1 : 0;
  for (unsigned lane = 0; lane < lanes; ++lane)
    if (!vectors::is_undefined_lane(lowering, argument, lane)) used |= 1U << lane;
  return used;
}

void pad_inputs(Lowering& lowering, const IntrinsicForm& form, std::span<NodeId> inputs, Padding padding) {
  const auto has_lanes = [&](size_t i) {
    const Type wanted = form.inputs[i].type;
    return form.inputs[i].kind == Kind::Register && wanted.is_vector() &&
           wanted.element() == lowering.type_of(inputs[i]).element();
  };
  // A constant does not show which of its lanes were undefined. What saturates pairs lanes off, unless it picks one.
  u32 common = ~0U;
  if (padding == Padding::Zeros && form.inputs.back().kind != Kind::Number)
    for (size_t i = 0; i < inputs.size(); ++i)
      if (has_lanes(i)) common &= used_lanes(lowering, inputs[i]);
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!has_lanes(i)) continue;
    const u32 given = low_bits(std::max(lowering.type_of(inputs[i]).lanes(), 1U));
    const u32 used = padding == Padding::Zeros ? common & used_lanes(lowering, inputs[i]) : given;
    inputs[i] = pad(lowering, form.inputs[i].type, inputs[i], used, padding);
  }
}

bool works_on_floats(const IntrinsicForm& form) {
  const auto is_float = [](const IntrinsicOperand& operand) { return operand.type.is_float(); };
  return std::ranges::any_of(form.inputs, is_float) || std::ranges::any_of(form.results, is_float);
}

NodeId input_for(Lowering& lowering, const IntrinsicOperand& operand, NodeId argument) {
  if (operand.kind == Kind::Address) return argument;
  if (operand.kind == Kind::Number) return lowering.constant(kI32, number_for(lowering, argument, operand).value_or(0));
  if (const Type type = lowering.type_of(argument); !type.is_vector() && type.bits() < operand.type.bits())
    argument = lowering.convert(Op::ZExt, operand.type.element(), argument);
  return reshape(lowering, operand.carrier, argument);
}

Nodes emit(Lowering& lowering, const IntrinsicForm& form, std::span<const Type> types, Nodes args, Padding padding) {
  const std::span<NodeId> inputs = lowering.arena.copy(args);
  const bool may_raise = lowering.info.global.attrs->strict_fp && works_on_floats(form);
  if (may_raise) padding = Padding::Repeats;
  if (padding != Padding::Anything) pad_inputs(lowering, form, inputs, padding);
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = input_for(lowering, form.inputs[i], inputs[i]);
  const InstInfo& described = lowering.target.insts[form.opcode];
  const bool acts = may_raise || described.is(InstInfo::kStores | InstInfo::kSideEffect);
  const Op op = acts                             ? Op::ActingInstruction
                : described.is(InstInfo::kLoads) ? Op::ReadingInstruction
                                                 : Op::Instruction;
  const i64 row = &form - lowering.target.intrinsics.data();
  const bool has_one = form.results.size() == 1;
  const NodeId made =
      has_one ? lowering.make(op, form.results[0].carrier, inputs, row) : lowering.append(op, kVoid, inputs, row);
  const std::span<NodeId> results = lowering.arena.array(types.size(), made);
  for (size_t i = 0; i < results.size() && !has_one; ++i)
    results[i] = lowering.append(Op::Result, form.results[i].carrier, {&made, 1}, static_cast<i64>(i));
  for (size_t i = 0; i < results.size(); ++i) results[i] = reshape(lowering, types[i], results[i]);
  return results;
}

std::optional<Nodes> use_first(Lowering& lowering, std::span<const IntrinsicForm> forms, std::span<const Type> results,
                               Nodes args, Fit loosest, Padding padding = Padding::Anything) {
  for (const Fit fit : {Fit::Exact, Fit::PaddedResults, Fit::Padded, Fit::Loose})
    for (const IntrinsicForm& form : forms)
      if (fit <= loosest && has_features(lowering, form) && fits(lowering, form, results, args, fit))
        return emit(lowering, form, results, args, padding);
  return std::nullopt;
}

// Such as v4i32, f64 and p0.
std::string_view without_type_suffixes(std::string_view name) {
  for (size_t dot = 0; (dot = name.rfind('.')) != std::string_view::npos; name = name.substr(0, dot)) {
    const std::string_view last = name.substr(dot + 1);
    if (last.size() < 2 || std::string_view("vifp").find(last[0]) == std::string_view::npos || last[1] < '0' ||
        last[1] > '9')
      break;
  }
  return name;
}

}  // namespace

std::optional<NodeId> lower_target_intrinsic(Lowering& lowering, const IntrinsicCall& call, Padding padding) {
  if (!call.name.starts_with(lowering.target.intrinsic_prefix)) return std::nullopt;
  const std::string_view whole = call.name.substr(lowering.target.intrinsic_prefix.size());
  const std::string_view name = without_type_suffixes(whole);
  const std::span<const IntrinsicForm> forms = forms_named(lowering.target, name);
  if (name.empty() || forms.empty())
    return lowering.target.compose_intrinsic != nullptr ? lowering.target.compose_intrinsic(lowering, call)
                                                        : std::nullopt;

  Vec<Type> types(lowering.arena);
  if (call.type.is_composite()) {
    const CompositeType& composite = lowering.module.composite(call.type);
    if (composite.kind != CompositeType::Kind::Struct) intrinsics::fail_signature(call);
    for (const Type member : composite.members) types.push_back(lowering.lowered_type(member));
  } else if (!call.type.is_void()) {
    types.push_back(call.type);
  }
  const Fit loosest = name == whole ? Fit::Loose : Fit::Padded;
  const std::optional<Nodes> results = use_first(lowering, forms, types, call.args, loosest, padding);
  const auto would_fit = [&](const IntrinsicForm& form) { return fits(lowering, form, types, call.args, loosest); };
  if (!results && (!has_any(lowering, forms) || std::ranges::any_of(forms, would_fit)))
    unsupported("{} needs a feature that this function's CPU lacks", call.name);
  if (!results) unsupported("the call to {} has types or constants that its instruction cannot take", call.name);
  if (call.type.is_composite()) return lowering.append(Op::Parts, call.type, *results);
  return results->empty() ? NodeId() : results->front();
}

Nodes use_named_instruction(Lowering& lowering, std::string_view name, std::span<const Type> results, Nodes args) {
  const auto forms = forms_named(lowering.target, name.substr(lowering.target.intrinsic_prefix.size()));
  const std::optional<Nodes> made = use_first(lowering, forms, results, args, Fit::Exact);
  if (!made) unsupported("{} is not supported on this CPU, or with these types", name);
  return *made;
}

std::optional<Nodes> use_instruction(Lowering& lowering, Service service, std::span<const Type> results, Nodes args) {
  return use_first(lowering, forms_serving(lowering.target, service), results, args, Fit::PaddedResults);
}

NodeId use_instruction(Lowering& lowering, Service service, Type result, std::initializer_list<NodeId> args) {
  const std::optional<Nodes> results = use_instruction(lowering, service, {&result, 1}, {args.begin(), args.size()});
  return results ? results->front() : NodeId();
}

bool has_instruction(const Lowering& lowering, Service service) {
  return has_any(lowering, forms_serving(lowering.target, service));
}

}  // namespace tessera
