// What the x87 does: conversions of 64-bit integers and, with no SSE2, all arithmetic.
//
// It computes in extended precision. As in other compilers, a double may thus be rounded twice, and a result that is
// used only once may not be rounded at all. An explicit narrowing always is, and strict operations round once.
#include "lower/float/floats.h"

#include "lower/float/float_hooks.h"
#include "lower/float/strict.h"
#include "targets/x86/i686/hooks.h"

namespace tessera::i686 {
namespace {

class X87Floats final : public FloatHooks {
 public:
  Features widening_features() const override { return feature::x87_floats; }
  NodeId from_integer(Lowering& lowering, const Node& node) const override;
  NodeId to_integer(Lowering& lowering, const Node& node) const override;
  NodeId resize(Lowering& lowering, const Node& node) const override;
  NodeId compute(Lowering& lowering, const Node& node) const override;
  NodeId compute_strictly(Lowering& lowering, const Node& node) const override;
};

bool is_on_x87(const Lowering& lowering, Type type) {
  return (type == kF32 || type == kF64) && (lowering.info.features & feature::x87_floats) != 0;
}
bool suits_x87(const Lowering& lowering, Type type) {
  return (type == kF32 || type == kF64 || type == kF80) && lowering.is_legal(kF80);
}
NodeId widened(Lowering& lowering, NodeId value) { return lowering.convert(Op::FpExt, kF80, value); }
NodeId power_of_two_if(Lowering& lowering, NodeId condition, int exponent) {
  const auto bits = static_cast<i64>(FloatFormat::of(kF32).power_of_two(exponent));
  const NodeId zero = lowering.constant(kI32, 0);
  const NodeId chosen = lowering.select(condition, lowering.constant(kI32, bits), zero);
  return widened(lowering, lowering.convert(Op::Bitcast, kF32, chosen));
}

NodeId from_long(Lowering& lowering, NodeId whole) {
  const NodeId high = lowering.convert(Op::Trunc, kI32, lowering.binary(Op::LShr, whole, 32));
  return lowering.make(op::from_long, kF80, {lowering.convert(Op::Trunc, kI32, whole), high});
}

NodeId to_long(Lowering& lowering, NodeId value) {
  const NodeId cell = lowering.temporary(8, 8);
  lowering.make(op::store_long, kVoid, {value, cell});
  return lowering.load(kI64, cell, Access::aligned(8));
}

// Extended precision holds every such integer, so this rounds once.
NodeId X87Floats::from_integer(Lowering& lowering, const Node& node) const {
  const unsigned bits = lowering.type_of(node.arg[0]).bits();
  const bool is_signed = node.op == Op::SiToFp || node.has(kNoUnsignedWrap);
  if (!suits_x87(lowering, node.type) || bits > 64 ||
      (bits <= 32 && !is_on_x87(lowering, node.type) && node.type != kF80))
    return {};
  const Op extension = is_signed ? Op::SExt : Op::ZExt;
  NodeId exact;
  if (bits + (is_signed ? 0 : 1) <= 32) {
    exact = lowering.make(Op::SiToFp, kF80, {lowering.convert(extension, kI32, node.arg[0])});
  } else {
    const NodeId whole = lowering.convert(extension, kI64, node.arg[0]);
    const NodeId high = lowering.convert(Op::Trunc, kI32, lowering.binary(Op::LShr, whole, 32));
    exact = from_long(lowering, whole);
    if (!is_signed && bits == 64)
      exact = lowering.binary(Op::FAdd, exact, power_of_two_if(lowering, lowering.compare(Op::Slt, high, 0), 64));
  }
  const bool fits = is_on_x87(lowering, node.type) && bits <= FloatFormat::of(node.type).precision;
  return lowering.convert(fits ? op::settle : Op::FpTrunc, node.type, exact);
}

NodeId X87Floats::to_integer(Lowering& lowering, const Node& node) const {
  const Type from = lowering.type_of(node.arg[0]);
  const unsigned bits = node.type.bits() + (node.op == Op::FpToUi ? 1 : 0);
  if (!suits_x87(lowering, from) || node.type.bits() > 64) return {};
  if (node.type.bits() <= 32 && from != kF80 && !is_on_x87(lowering, from)) return {};
  NodeId value = widened(lowering, node.arg[0]), is_large;
  if (bits <= 32) return lowering.convert(Op::Trunc, node.type, lowering.make(Op::FpToSi, kI32, {value}));
  if (bits > 64) {
    is_large =
        lowering.compare(Op::FOge, value, constant_from_bits(lowering, kF80, FloatFormat::of(kF80).power_of_two(63)));
    value = lowering.binary(Op::FSub, value, power_of_two_if(lowering, is_large, 63));
  }
  const NodeId whole = to_long(lowering, value);
  if (!is_large) return lowering.convert(Op::Trunc, node.type, whole);
  return lowering.binary(Op::Xor, whole, lowering.binary(Op::Shl, lowering.convert(Op::ZExt, kI64, is_large), 63));
}

NodeId X87Floats::resize(Lowering& lowering, const Node& node) const {
  if (!is_on_x87(lowering, lowering.type_of(node.arg[0])) || !is_on_x87(lowering, node.type)) return {};
  return lowering.make(node.op == Op::FpExt ? op::settle : Op::FpTrunc, node.type, {widened(lowering, node.arg[0])});
}

NodeId X87Floats::compute(Lowering& lowering, const Node& node) const {
  if (!is_on_x87(lowering, lowering.type_of(node.arg[0]))) return {};
  // Loading a signalling NaN would raise invalid.
  if ((node.op == Op::FNeg || node.op == Op::FAbs) && lowering.info.global.attrs->strict_fp) return {};
  Vec<NodeId> args(lowering.arena);
  for (const NodeId arg : lowering.args(node)) args.push_back(widened(lowering, arg));
  if (!node.type.is_float()) return lowering.make(node.op, node.type, args);
  return lowering.make(op::settle, node.type, {lowering.make(node.op, kF80, args)});
}

// The unit is set to a double's precision, but keeps its own range. So a product or a quotient is made where the two
// ranges end alike, for a subnormal result to lose the same bits. No sum or root is both subnormal and inexact.
NodeId round_once(Lowering& lowering, Op op, const Node& node) {
  constexpr i64 kPrecisionField = 0x300, kDoublePrecision = 0x200;
  const int gap = FloatFormat::of(kF80).bias() - FloatFormat::of(kF64).bias();
  const auto scaled = [&](NodeId value, int exponent) {
    if (op != Op::FMul && op != Op::FDiv) return value;
    const NodeId factor = constant_from_bits(lowering, kF80, FloatFormat::of(kF80).power_of_two(exponent));
    return strict::make(lowering, Op::FMul, kF80, {value, factor});
  };
  const std::span<NodeId> args = lowering.arena.copy(lowering.args(node));
  for (NodeId& arg : args) arg = strict::resize(lowering, kF80, arg);
  args[0] = scaled(args[0], -gap);

  const Access access = Access::aligned(2);
  const NodeId before = lowering.temporary(2, 2), during = lowering.temporary(2, 2);
  lowering.make(op::store_control_word, kVoid, {before});
  const NodeId others = lowering.binary(Op::And, lowering.load(kI16, before, access), ~kPrecisionField);
  lowering.store(lowering.binary(Op::Or, others, kDoublePrecision), during, access);
  lowering.make(op::load_control_word, kVoid, {during});
  const NodeId result = strict::make(lowering, op, kF80, args);
  lowering.make(op::load_control_word, kVoid, {before});
  return strict::resize(lowering, kF64, scaled(result, gap));
}

NodeId X87Floats::compute_strictly(Lowering& lowering, const Node& node) const {
  constexpr std::pair<Op, Op> kRounding[] = {{op::strict_fadd, Op::FAdd},
                                             {op::strict_fsub, Op::FSub},
                                             {op::strict_fmul, Op::FMul},
                                             {op::strict_fdiv, Op::FDiv},
                                             {op::strict_sqrt, Op::Sqrt}};
  if (!lowering.is_legal(kF80)) return {};
  const Type from = lowering.type_of(node.arg[0]);
  if (node.op == op::strict_sitofp && from == kI64 && node.type == kF80) return from_long(lowering, node.arg[0]);
  if (node.op == op::strict_fptosi && from == kF80 && node.type == kI64) return to_long(lowering, node.arg[0]);
  for (const auto& [strict_op, op] : kRounding)
    if (node.op == strict_op && from == kF64) return round_once(lowering, op, node);
  return {};
}

}  // namespace

const FloatHooks& float_hooks() {
  static constexpr X87Floats kHooks;
  return kHooks;
}

}  // namespace tessera::i686
