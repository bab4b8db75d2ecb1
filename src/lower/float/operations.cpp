// Float operations that the target lacks: through a wider float, on the bits, or by a library call.
#include "lower/build/runtime.h"
#include "lower/float/floats.h"
#include "lower/hooks.h"
#include "lower/integer/integers.h"

namespace tessera {
namespace {

std::string_view libm_function(Op op, i64 imm) {
  switch (op) {
    case Op::FRem: return "fmod";
    case Op::Sqrt: return "sqrt";
    case Op::Fma: return "fma";
    case Op::MinNum: return "fmin";
    case Op::MaxNum: return "fmax";
    case Op::Floor: return "floor";
    case Op::Ceil: return "ceil";
    case Op::FTrunc: return "trunc";
    case Op::Round: return "round";
    case Op::RoundEven: return "roundeven";
    case Op::Rint: return "rint";
    case Op::NearbyInt: return "nearbyint";
    case Op::Math: return kMathFunctions[imm];
    default: return {};
  }
}

std::string_view runtime_function(Op op) {
  switch (op) {
    case Op::FAdd: return "__add";
    case Op::FSub: return "__sub";
    case Op::FMul: return "__mul";
    case Op::FDiv: return "__div";
    default: return {};
  }
}

// A float has more than twice a half's precision, so rounding twice gives what rounding once would. A fused
// multiply-add needs a double for that, in which the product is exact.
NodeId promote_half(Lowering& lowering, const Node& node) {
  const Type wider = node.op == Op::Fma ? kF64 : kF32;
  Vec<NodeId> args(lowering.arena);
  for (const NodeId arg : lowering.args(node)) args.push_back(lowering.convert(Op::FpExt, wider, arg));
  if (node.type != kF16) return lowering.make(node.op, node.type, args, node.imm, node.flags & kPoisonFlags);
  const NodeId result = node.op == Op::Fma
                            ? lowering.binary(Op::FAdd, lowering.binary(Op::FMul, args[0], args[1]), args[2])
                            : lowering.make(node.op, wider, args, node.imm, node.flags & kPoisonFlags);
  return lowering.convert(Op::FpTrunc, kF16, result);
}

NodeId round_to_integer(Lowering& lowering, const Node& node) {
  const unsigned long_bits = lowering.target.lowering->facts.long_bits;
  const bool is_long = node.type.bits() <= (long_bits != 0 ? long_bits : word_bits(lowering));
  const std::string_view function =
      node.op == Op::LRint ? (is_long ? "lrint" : "llrint") : (is_long ? "lround" : "llround");
  const NodeId rounded = call_libm(lowering, function, lowering.type_of(node.arg[0]),
                                   is_long ? lowering.target.pointer : kI64, lowering.args(node));
  return lowering.resize(Op::SExt, node.type, rounded);
}

// The bits of a constant or of a Parts node.
NodeId unwrap(Lowering& lowering, NodeId value, Type integer) {
  const Node node = lowering[value];
  if (node.op == Op::Parts) return node.arg[0];
  if (node.op == Op::Undef) return lowering.undef(integer);
  if (node.op == Op::Const) return lowering.constant(integer, node.imm);
  Vec<u64> words(lowering.arena);
  for (const NodeId word : lowering.args(node)) words.push_back(lowering[word].imm);
  return lowering.wide_constant(integer, words);
}

}  // namespace

FloatFormat FloatFormat::of(Type type) {
  switch (type.bits()) {
    case 16: return type.is_bfloat() ? FloatFormat{8, 8, false} : FloatFormat{5, 11, false};
    case 32: return {8, 24, false};
    case 64: return {11, 53, false};
    case 80: return {15, 64, true};
    default: return {15, 113, false};
  }
}

u128 FloatFormat::power_of_two(int exponent) const {
  const u128 biased = bias() + (exponent > bias() ? bias() + 1 : exponent);
  return biased << significand_bits() | leading_one();
}

NodeId constant_from_bits(Lowering& lowering, Type type, u128 bits) {
  const u64 words[] = {static_cast<u64>(bits), static_cast<u64>(bits >> 64)};
  if (type.bits() <= 64) return lowering.constant(type, sign_extend(words[0], type.bits()));
  const NodeId element = lowering.wide_constant(type.element(), words);
  return type.is_vector() ? lowering.make(Op::Splat, type, {element}) : element;
}

// The runtime's comparisons return an int whose sign gives the order. For a NaN each gives the sign that makes its
// own relation false, so its opposite is the unordered relation.
NodeId compare_in_runtime(Lowering& lowering, Op op, NodeId a, NodeId b) {
  const auto ask = [&](std::string_view routine, Op against_zero) {
    const NodeId order = call_runtime(lowering, {routine, mode_name(lowering.type_of(a)), "2"}, kI32, {a, b});
    return lowering.compare(against_zero, order, 0);
  };
  const auto join = [&](Op logic, Op first, Op second) {
    return lowering.make(logic, kI1, {lowering.compare(first, a, b), lowering.compare(second, a, b)});
  };
  switch (op) {
    case Op::FOeq: return ask("__eq", Op::Eq);
    case Op::FUne: return ask("__ne", Op::Ne);
    case Op::FOgt: return ask("__gt", Op::Sgt);
    case Op::FUle: return ask("__gt", Op::Sle);
    case Op::FOge: return ask("__ge", Op::Sge);
    case Op::FUlt: return ask("__ge", Op::Slt);
    case Op::FOlt: return ask("__lt", Op::Slt);
    case Op::FUge: return ask("__lt", Op::Sge);
    case Op::FOle: return ask("__le", Op::Sle);
    case Op::FUgt: return ask("__le", Op::Sgt);
    case Op::FUno: return ask("__unord", Op::Ne);
    case Op::FOrd: return ask("__unord", Op::Eq);
    case Op::FOne: return join(Op::And, Op::FOrd, Op::FUne);
    default: return join(Op::Or, Op::FUno, Op::FOeq);
  }
}

NodeId call_float_routine(Lowering& lowering, Op op, Nodes args, i64 imm) {
  const Type type = lowering.type_of(args[0]);
  if (const std::string_view function = libm_function(op, imm); !function.empty())
    return call_libm(lowering, function, type, type, args);
  const std::string_view routine = runtime_function(op);
  return routine.empty() ? NodeId() : call_runtime(lowering, {routine, mode_name(type), "3"}, type, {args[0], args[1]});
}

NodeId change_sign(Lowering& lowering, const Node& node) {
  const Type integer = node.type.as_integer();
  const u128 sign = FloatFormat::of(node.type).sign();
  const auto masked = [&](Op op, NodeId value, u128 mask) {
    return lowering.make(op, integer, {bits_of(lowering, value), constant_from_bits(lowering, integer, mask)});
  };
  NodeId bits = node.op == Op::FNeg ? masked(Op::Xor, node.arg[0], sign) : masked(Op::And, node.arg[0], sign - 1);
  if (node.op == Op::CopySign) bits = lowering.binary(Op::Or, bits, masked(Op::And, node.arg[1], sign));
  return lowering.convert(Op::Bitcast, node.type, bits);
}

NodeId legalise_bitcast(Lowering& lowering, const Node& node) {
  const NodeId value = node.arg[0];
  const Type from = lowering.type_of(value);
  if (from == node.type) return value;
  if (from.is_float() && node.type.is_float())
    return lowering.convert(Op::Bitcast, node.type, bits_of(lowering, value));
  if (node.type.is_float() && !lowering.is_legal(node.type)) return lowering.append(Op::Parts, node.type, {&value, 1});
  if (from.is_float() && (!lowering.is_legal(from) || lowering[value].op == Op::WideConst))
    return unwrap(lowering, value, node.type);

  // A float that lives in a vector register gives up its words as lanes.
  const Type lanes = lowering.target.pointer.with_lanes(from.bits() / word_bits(lowering));
  if (lanes.total_bits() == from.bits() && (from.is_float() ? lowering.supports(Op::Bitcast, lanes, from)
                                                            : lowering.supports(Op::Bitcast, node.type, lanes))) {
    const Node to_lanes{.op = Op::Bitcast, .count = 1, .type = lanes, .arg = {value}};
    const NodeId vector = from.is_float() ? lowering.accept(to_lanes) : legalise_vector(lowering, to_lanes);
    const Node from_lanes{.op = Op::Bitcast, .count = 1, .type = node.type, .arg = {vector}};
    return from.is_float() ? legalise_vector(lowering, from_lanes) : lowering.accept(from_lanes);
  }
  const u32 size = std::bit_ceil(from.store_bytes());
  const u32 align = std::min(size, lowering.info.policy.stack_align);
  const NodeId buffer = lowering.temporary(size, align);
  lowering.store(value, buffer, Access::aligned(align));
  return lowering.load(node.type, buffer, Access::aligned(align));
}

NodeId legalise_float_operation(Lowering& lowering, const Node& node) {
  const Type type = working_type(lowering, node);
  switch (node.op) {
    case Op::Select:
      return lowering.convert(
          Op::Bitcast, type,
          lowering.make(Op::Select, type.as_integer(),
                        {node.arg[0], bits_of(lowering, node.arg[1]), bits_of(lowering, node.arg[2])}));
    case Op::FNeg:
    case Op::FAbs:
    case Op::CopySign: return change_sign(lowering, node);
    case Op::FMulAdd: return expand_by_rules(lowering, node);
    default: break;
  }
  if (type == kF16) return promote_half(lowering, node);

  // An expansion into comparisons is no gain where each of those is a call.
  if (libm_function(node.op, node.imm).empty() || lowering.supports(Op::FOlt, kI1, type))
    if (const NodeId expanded = expand_by_rules(lowering, node)) return expanded;
  if (node.op == Op::LRint || node.op == Op::LRound) return round_to_integer(lowering, node);
  if (is_float_compare(node.op)) return compare_in_runtime(lowering, node.op, node.arg[0], node.arg[1]);
  return call_float_routine(lowering, node.op, lowering.args(node), node.imm);
}

}  // namespace tessera
