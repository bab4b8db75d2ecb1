// Strict arithmetic, comparisons and rounding: see strict.h.
#include <algorithm>

#include "analysis/fold.h"
#include "lower/float/float_hooks.h"
#include "lower/float/strict.h"
#include "lower/hooks.h"
#include "lower/vector/vector.h"

namespace tessera::strict {
namespace {

std::string name_of(Op op, std::string_view prefix = "strict_") {
  return std::string(prefix).append(kOpNames[static_cast<size_t>(op)]);
}

const TargetOp* find_op(const Target& target, std::string_view name) {
  const auto found = std::ranges::find(target.ops, name, &TargetOp::name);
  return found == target.ops.end() ? nullptr : &*found;
}

Op number_of(const Target& target, const TargetOp* op) {
  return static_cast<Op>(static_cast<size_t>(Op::FirstTarget) + (op - target.ops.data()));
}

// Targets have FOeq, FOgt, FOge and FUno, of both kinds. The runtime library has a quiet FOeq and FUno, and a
// signalling FOgt and FOge.
NodeId compare(Lowering& lowering, Op op, NodeId a, NodeId b, bool signals) {
  const auto ask = [&](Op other, NodeId x, NodeId y) { return compare(lowering, other, x, y, signals); };
  const auto both_ways = [&](Op logic, Op forwards, Op backwards) {
    const NodeId first = ask(forwards, a, b);
    return lowering.binary(logic, first, ask(backwards, b, a));
  };
  switch (op) {
    case Op::FOeq:
    case Op::FOgt:
    case Op::FOge:
    case Op::FUno: break;
    case Op::FOlt:
    case Op::FOle: return ask(swapped_compare(op), b, a);
    case Op::FOne: return both_ways(Op::Or, Op::FOgt, Op::FOgt);
    default: return lowering.binary(Op::Xor, ask(inverse_compare(op), a, b), -1);
  }
  const NodeId args[] = {a, b};
  if (const NodeId result = native(lowering, name_of(op, signals ? "signalling_" : "strict_"), kI1, args))
    return result;

  const bool is_order = op == Op::FOgt || op == Op::FOge;
  if (signals == is_order) return compare_in_runtime(lowering, op, a, b);
  if (op == Op::FOeq) return both_ways(Op::And, Op::FOge, Op::FOge);
  if (op == Op::FUno) return lowering.binary(Op::Xor, both_ways(Op::Or, Op::FOge, Op::FOgt), -1);
  const NodeId is_ordered = ask(Op::FOrd, a, b);
  return vectors::only_if(lowering, is_ordered, lowering.constant(kI1, 0),
                          [&] { return compare_in_runtime(lowering, op, a, b); });
}

// Floor, Ceil, FTrunc, Round and RoundEven, which are never inexact. A carry out of the fraction raises the exponent.
NodeId round_on_bits(Lowering& lowering, Op op, NodeId value) {
  const FloatBits x(lowering, value);
  const FloatFormat format = x.format;
  const NodeId mask = x.fraction_mask(), unit = lowering.binary(Op::Add, mask, 1), zero = x.constant(0);
  NodeId addend = zero, reaches_one = lowering.constant(kI1, 0);
  if (op == Op::Floor || op == Op::Ceil) {
    const NodeId goes_outwards = op == Op::Floor ? x.is_negative : lowering.binary(Op::Xor, x.is_negative, -1);
    addend = lowering.select(goes_outwards, mask, zero);
    reaches_one = lowering.binary(Op::And, goes_outwards, x.magnitude_is(Op::Ne, 0));
  } else if (op == Op::Round) {
    addend = lowering.binary(Op::LShr, unit, 1);
    reaches_one = x.magnitude_is(Op::Uge, format.power_of_two(-1));
  } else if (op == Op::RoundEven) {
    const NodeId is_odd = lowering.compare(Op::Ne, lowering.binary(Op::And, x.bits, unit), 0);
    addend = lowering.binary(Op::LShr, lowering.select(is_odd, unit, mask), 1);
    reaches_one = x.magnitude_is(Op::Ugt, format.power_of_two(-1));
  }
  const NodeId kept = lowering.binary(Op::Xor, mask, -1);
  NodeId whole = lowering.binary(Op::And, lowering.binary(Op::Add, x.bits, addend), kept);
  whole = lowering.binary(Op::Or, whole, x.constant(format.leading_one()));
  const NodeId sign = lowering.binary(Op::And, x.bits, x.constant(format.sign()));
  const NodeId small =
      lowering.binary(Op::Or, sign, lowering.select(reaches_one, x.constant(format.power_of_two(0)), zero));
  const NodeId quiet_bit = x.constant(format.quiet());
  const NodeId quiet = lowering.select(make(lowering, Op::FUno, kI1, {value, value}), quiet_bit, zero);
  return lowering.convert(Op::Bitcast, lowering.type_of(value),
                          lowering.binary(Op::Or, lowering.select(x.is_below_one(), small, whole), quiet));
}

// The six kinds of minimum and maximum, which differ in when a NaN wins over a number.
NodeId choose_on_bits(Lowering& lowering, Op op, NodeId a, NodeId b) {
  const FloatBits x(lowering, a), y(lowering, b);
  const auto rank = [&](const FloatBits& of) {
    return lowering.select(of.is_negative, lowering.binary(Op::Xor, of.magnitude, -1), of.magnitude);
  };
  const bool is_least = op == Op::MinNum || op == Op::Minimum || op == Op::MinimumNum;
  const NodeId rank_of_x = rank(x), x_is_better = lowering.compare(is_least ? Op::Slt : Op::Sgt, rank_of_x, rank(y));
  const NodeId is_unordered = make(lowering, Op::FUno, kI1, {a, b});
  const NodeId x_is_nan = x.magnitude_is(Op::Ugt, x.format.infinity());
  const NodeId y_is_nan = y.magnitude_is(Op::Ugt, y.format.infinity());
  const NodeId number = lowering.select(lowering.select(is_unordered, y_is_nan, x_is_better), x.bits, y.bits);

  NodeId nan_wins = is_unordered;
  if (op != Op::Minimum && op != Op::Maximum) nan_wins = lowering.binary(Op::And, x_is_nan, y_is_nan);
  if (op == Op::MinNum || op == Op::MaxNum)
    for (const NodeId operand : {a, b})
      nan_wins = lowering.binary(Op::Or, nan_wins, test_float_class(lowering, operand, kSignallingNanClass));
  const NodeId quiet_bit = x.constant(x.format.quiet());
  const NodeId nan = lowering.binary(Op::Or, lowering.select(x_is_nan, x.bits, y.bits), quiet_bit);
  return lowering.convert(Op::Bitcast, lowering.type_of(a), lowering.select(nan_wins, nan, number));
}

// `wider` has over twice the precision, so that rounding twice gives what rounding once would.
NodeId promote(Lowering& lowering, Op op, Type type, Nodes args, i64 imm, Type wider) {
  const std::span<NodeId> wide = lowering.arena.copy(args);
  for (NodeId& arg : wide) arg = resize(lowering, wider, arg);
  if (!type.is_float()) return make(lowering, op, type, wide, imm);
  if (op == Op::Fma && type == kBF16) {
    const NodeId product = make(lowering, Op::FMul, wider, wide.first(2));
    return resize(lowering, type, make(lowering, Op::FAdd, wider, bring_close_for_bfloat(lowering, product, wide[2])));
  }
  // For halves, a double holds the product, and enough of the sum.
  return resize(lowering, type, make(lowering, op == Op::Fma ? Op::FMulAdd : op, wider, wide, imm));
}

NodeId make_scalar(Lowering& lowering, Op op, Type type, Nodes args, i64 imm) {
  if (op == Op::FpExt || op == Op::FpTrunc) return resize(lowering, type, args[0]);
  if (op == Op::SiToFp || op == Op::UiToFp) return from_integer(lowering, op, type, args[0]);
  if (op >= Op::MinNum && op <= Op::MaximumNum) return choose_on_bits(lowering, op, args[0], args[1]);
  if (op >= Op::Floor && op <= Op::RoundEven) return round_on_bits(lowering, op, args[0]);
  if (op == Op::FMulAdd) {
    if (lowering.info.options.fuses_floats)
      if (const NodeId fused = native(lowering, Op::Fma, type, args)) return fused;
    return make(lowering, Op::FAdd, type, {make(lowering, Op::FMul, type, args.first(2)), args[2]});
  }

  // A library has every type but half and bfloat.
  const Type given = lowering.type_of(args[0]), wider = working_format(lowering, given);
  const bool is_for_library = op == Op::Fma || op == Op::FRem || op == Op::NearbyInt || op == Op::Math;
  if (given.is_short_float() || (wider != given && !is_for_library))
    return promote(lowering, op, type, args, imm, op == Op::Fma ? kF64 : wider);

  if (is_compare(op)) return compare(lowering, op, args[0], args[1], imm == kSignalling);
  if (op == Op::FpToSi || op == Op::FpToUi) return to_integer(lowering, op, type, args[0]);
  if (op == Op::LRint || op == Op::LRound)
    return make(lowering, Op::FpToSi, type, {make(lowering, op == Op::LRint ? Op::Rint : Op::Round, given, args)});
  return call_float_routine(lowering, op, args, imm);
}

}  // namespace

FloatBits::FloatBits(Lowering& owner, NodeId value)
    : lowering(owner), format(FloatFormat::of(owner.type_of(value))), bits(bits_of(owner, value)) {
  magnitude = lowering.binary(Op::And, bits, constant(format.sign() - 1));
  is_negative = lowering.compare(Op::Slt, bits, 0);
}

NodeId FloatBits::fraction_mask() const {
  const unsigned fraction = format.precision - 1;
  const NodeId field = lowering.resize(Op::ZExt, kI32, lowering.binary(Op::LShr, magnitude, format.significand_bits()));
  const NodeId whole_bits = lowering.binary(Op::UMin, lowering.binary(Op::Sub, field, format.bias()), fraction);
  const NodeId count = lowering.resize(Op::ZExt, lowering.type_of(bits), whole_bits);
  return lowering.binary(Op::LShr, constant((u128{1} << fraction) - 1), count);
}

bool supports(const Lowering& lowering, Op op, Type result, Type operand) {
  const TargetOp* found = find_op(lowering.target, name_of(op));
  return found != nullptr && lowering.supports(number_of(lowering.target, found), result, operand);
}

NodeId native(Lowering& lowering, std::string_view name, Type type, Nodes args) {
  const TargetOp* found = find_op(lowering.target, name);
  if (found == nullptr) return {};
  const Node node = lowering.draft(number_of(lowering.target, found), type, args, node_flags(found->traits));
  if (lowering.supports(node.op, type, lowering.type_of(args[0]))) return lowering.accept(node);
  const FloatHooks* hooks = lowering.target.lowering->floats;
  return hooks != nullptr ? hooks->compute_strictly(lowering, node) : NodeId();
}

NodeId native(Lowering& lowering, Op op, Type type, Nodes args) { return native(lowering, name_of(op), type, args); }

Type working_format(const Lowering& lowering, Type type) {
  if (type.is_short_float()) return kF32;
  return !supports(lowering, Op::FAdd, type, type) && supports(lowering, Op::FpExt, kF80, type) ? kF80 : type;
}

NodeId make(Lowering& lowering, Op op, Type type, Nodes args, i64 imm) {
  const auto is_undefined = [&](unsigned lane) {
    return std::ranges::any_of(args, [&](NodeId arg) { return vectors::is_undefined_lane(lowering, arg, lane); });
  };
  // An instruction on vectors serves only if every one of its lanes is in use.
  bool may_be_native = !is_compare(op);
  for (unsigned lane = 0; lane < type.lanes(); ++lane) may_be_native &= !is_undefined(lane);
  if (const NodeId result = may_be_native ? native(lowering, op, type, args) : NodeId()) return result;
  if (!type.is_vector()) return make_scalar(lowering, op, type, args, imm);

  const std::span<NodeId> results = lowering.arena.array(type.lanes(), lowering.undef(type.element()));
  const std::span<NodeId> scalars = lowering.arena.copy(args);
  for (unsigned lane = 0; lane < results.size(); ++lane) {
    if (is_undefined(lane)) continue;
    for (size_t i = 0; i < args.size(); ++i) scalars[i] = vectors::lane_of(lowering, args[i], lane);
    results[lane] = make(lowering, op, type.element(), scalars, imm);
  }
  return lowering.make(Op::BuildVector, type, results);
}

}  // namespace tessera::strict
