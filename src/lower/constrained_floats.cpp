// llvm.experimental.constrained.*, as the ordinary operations. Operands and results pass through volatile memory, which
// keeps each operation in its place among the calls that read or change the environment, and out of constant folding.
#include "lower/floats.h"
#include "lower/intrinsics.h"
#include "support/error.h"

namespace tessera::intrinsics {
namespace {

constexpr std::string_view kPrefix = "llvm.experimental.constrained.";

constexpr std::pair<std::string_view, Op> kRenamed[] = {
    {"trunc", Op::FTrunc}, {"llrint", Op::LRint}, {"llround", Op::LRound}};

// The operation among `first` to `last` whose name is `prefix` and then `name`.
std::optional<Op> find_op(Op first, Op last, std::string_view name, std::string_view prefix = {}) {
  for (auto index = static_cast<size_t>(first); index <= static_cast<size_t>(last); ++index)
    if (kOpNames[index].starts_with(prefix) && kOpNames[index].substr(prefix.size()) == name)
      return static_cast<Op>(index);
  return std::nullopt;
}

std::optional<Op> operation_named(std::string_view name) {
  for (const auto& [other_name, op] : kRenamed)
    if (other_name == name) return op;
  const std::optional<Op> arithmetic = find_op(Op::FAdd, Op::LRound, name);
  return arithmetic ? arithmetic : find_op(Op::FpTrunc, Op::UiToFp, name);
}

NodeId pinned(Lowering& lowering, NodeId value) {
  const Type type = lowering.type_of(value);
  Access access = Access::aligned(lowering.target.pointer.store_bytes());
  access.is_volatile = true;
  const NodeId cell = lowering.temporary(type.store_bytes(), access.align());
  lowering.store(value, cell, access);
  return lowering.load(type, cell, access);
}

bool is_metadata(Type type) { return type == Type::other(Type::OtherType::Metadata); }

bool has_types(const Lowering& lowering, Op op, Type result, Nodes args) {
  const Type first = lowering.type_of(args[0]);
  for (const NodeId arg : args)
    if (lowering.type_of(arg) != first) return false;
  switch (op) {
    case Op::SiToFp:
    case Op::UiToFp: return args.size() == 1 && first.is_integer() && result.is_float();
    case Op::FpToSi:
    case Op::FpToUi:
    case Op::LRint:
    case Op::LRound: return args.size() == 1 && first.is_float() && result.is_integer();
    case Op::FpExt:
    case Op::FpTrunc:
      return args.size() == 1 && first.is_float() && result.is_float() && result != first &&
             (op == Op::FpExt) == (result.bits() > first.bits());
    case Op::Fma:
    case Op::FMulAdd: return args.size() == 3 && first.is_float() && result == first;
    default: break;
  }
  const bool is_unary = op == Op::Sqrt || (op >= Op::Floor && op <= Op::NearbyInt);
  return args.size() == (is_unary ? 1 : 2) && first.is_float() && result == (is_compare(op) ? kI1 : first);
}

NodeId apply(Lowering& lowering, const IntrinsicCall& call, std::optional<Op> op, Nodes args) {
  if (!op || *op == Op::FNeg || *op == Op::FAbs || *op == Op::FpToSiSat || *op == Op::FpToUiSat)
    unsupported("the intrinsic {} is not supported", call.name);
  if (!has_types(lowering, *op, call.type, args)) fail_signature(call);
  return lowering.make(*op, call.type, args);
}

NodeId compare(Lowering& lowering, const IntrinsicCall& call, Nodes args, bool signals) {
  const u64 predicate = call.args.size() > args.size() ? lowering[call.args[args.size()]].imm : -1;
  if (predicate >= call.strings.size()) fail_signature(call);
  const NodeId result = apply(lowering, call, find_op(Op::FOeq, Op::FUne, call.strings[predicate], "f"), args);
  if (signals) {
    // Comparisons are quiet, but converting a NaN to an integer raises the same exception.
    const NodeId is_unordered = pinned(lowering, lowering.compare(Op::FUno, args[0], args[1]));
    const NodeId nan_or_zero = lowering.convert(Op::Bitcast, kF32, lowering.convert(Op::SExt, kI32, is_unordered));
    pinned(lowering, lowering.make(Op::FpToSi, kI32, {nan_or_zero}));
  }
  return result;
}

NodeId evaluate(Lowering& lowering, const IntrinsicCall& call, std::string_view name, Nodes args) {
  if (name == "fcmp" || name == "fcmps") return compare(lowering, call, args, name == "fcmps");
  bool is_library_call = name == "powi" || name == "ldexp";
  for (const std::string_view function : kMathFunctions) is_library_call |= function == name;
  if (!is_library_call) return apply(lowering, call, operation_named(name), args);
  const std::string plain_name = fmt::format("llvm.{}", name);
  return lower_intrinsic(lowering, {.name = plain_name, .type = call.type, .args = args});
}

}  // namespace

NodeId constrained(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  Vec<NodeId> args(lowering.arena);
  for (const NodeId arg : call.args) {
    const Type type = lowering.type_of(arg);
    if (is_metadata(type)) break;
    if (!type.is_integer() && !type.is_float()) fail_signature(call);
    args.push_back(pinned(lowering, arg));
  }
  if (args.empty() || call.type.is_vector() || call.name.size() <= kPrefix.size()) fail_signature(call);
  const std::string_view rest = call.name.substr(kPrefix.size());
  return pinned(lowering, evaluate(lowering, call, rest.substr(0, rest.find('.')), args));
}

}  // namespace tessera::intrinsics
