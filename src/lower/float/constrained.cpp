// llvm.experimental.constrained.*. Whatever a call says of the rounding mode and of exceptions, it gets the operation
// that is right for all of them.
#include <algorithm>

#include "lower/float/strict.h"
#include "lower/intrinsic/intrinsics.h"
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
  for (const auto& [first, last] : {std::pair(Op::FAdd, Op::FRem), std::pair(Op::Sqrt, Op::LRound),
                                    std::pair(Op::FpTrunc, Op::FpToUi), std::pair(Op::SiToFp, Op::UiToFp)})
    if (const std::optional<Op> op = find_op(first, last, name)) return op;
  return std::nullopt;
}

bool is_metadata(Type type) { return type == Type::other(Type::OtherType::Metadata); }

bool has_types(const Lowering& lowering, Op op, i64 imm, Type result, Nodes args) {
  const Type first = lowering.type_of(args[0]);
  if (result.lanes() != first.lanes()) return false;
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
      return args.size() == 1 && first.is_float() && result.is_float() && result.bits() != first.bits() &&
             (op == Op::FpExt) == (result.bits() > first.bits());
    case Op::Fma:
    case Op::FMulAdd: return args.size() == 3 && first.is_float() && result == first;
    default: break;
  }
  const bool is_unary =
      op == Op::Sqrt || (op >= Op::Floor && op <= Op::NearbyInt) || (op == Op::Math && imm >= kBinaryMathFunctions);
  return args.size() == (is_unary ? 1 : 2) && first.is_float() &&
         result == (is_compare(op) ? first.with_element(kI1) : first);
}

NodeId apply(Lowering& lowering, const IntrinsicCall& call, std::optional<Op> op, Nodes args, i64 imm = 0) {
  if (!op) unsupported("the intrinsic {} is not supported", call.name);
  if (!has_types(lowering, *op, imm, call.type, args)) fail_signature(call);
  return strict::make(lowering, *op, call.type, args, imm);
}

NodeId compare(Lowering& lowering, const IntrinsicCall& call, Nodes args, bool signals) {
  const u64 predicate = call.args.size() > args.size() ? lowering[call.args[args.size()]].imm : -1;
  if (predicate >= call.strings.size()) fail_signature(call);
  return apply(lowering, call, find_op(Op::FOeq, Op::FUne, call.strings[predicate], "f"), args,
               signals ? strict::kSignalling : 0);
}

// Of a float and an integer. On any float but a short one, the ordinary handler only calls the library.
template <Handler* kCall>
NodeId by_library(Lowering& lowering, const IntrinsicCall& call, int detail) {
  const Type type = lowering.type_of(call.args[0]);
  if (call.args.size() != 2 || !type.is_float() || !lowering.type_of(call.args[1]).is_integer()) fail_signature(call);
  const NodeId args[] = {strict::resize(lowering, type.is_short_float() ? kF32 : type, call.args[0]), call.args[1]};
  return strict::resize(lowering, type, kCall(lowering, {.name = call.name, .args = args}, detail));
}

}  // namespace

NodeId constrained(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const auto is_operand = [&](NodeId arg) { return !is_metadata(lowering.type_of(arg)); };
  const Nodes args = call.args.first(std::ranges::find_if_not(call.args, is_operand) - call.args.begin());
  if (args.empty() || call.name.size() <= kPrefix.size()) fail_signature(call);
  const std::string_view rest = call.name.substr(kPrefix.size()), name = rest.substr(0, rest.find('.'));

  if (name == "fcmp" || name == "fcmps") return compare(lowering, call, args, name == "fcmps");
  if (const auto* function = std::ranges::find(kMathFunctions, name); function != std::end(kMathFunctions))
    return apply(lowering, call, Op::Math, args, function - kMathFunctions);
  if (name != "powi" && name != "ldexp") return apply(lowering, call, operation_named(name), args);
  if (lowering.type_of(args.back()).is_vector() && !lowering.type_of(args[0]).is_vector()) fail_signature(call);
  return lane_by_lane(lowering, {.name = call.name, .type = call.type, .args = args},
                      name == "powi" ? by_library<integer_power> : by_library<scale_by_power>, kAlwaysCalls);
}

}  // namespace tessera::intrinsics
