// Arithmetic that reports overflow, and fixed-point arithmetic.
#include "lower/intrinsic/intrinsics.h"
#include "lower/integer/integers.h"

namespace tessera::intrinsics {
namespace {

Op arithmetic_of(Op overflow) {
  if (overflow == Op::SAddOverflow || overflow == Op::UAddOverflow) return Op::Add;
  return overflow == Op::SMulOverflow || overflow == Op::UMulOverflow ? Op::Mul : Op::Sub;
}

// Fixed-point arithmetic is exact at twice the width.
NodeId widened(Lowering& lowering, NodeId value, int detail) {
  const Type twice = Type::integer(2 * lowering.type_of(value).bits());
  return lowering.convert((detail & kSigned) != 0 ? Op::SExt : Op::ZExt, twice, value);
}

i64 scale_of(const Lowering& lowering, const IntrinsicCall& call) {
  const u64 scale = lowering[call.args[2]].unsigned_imm();
  if (scale > lowering.type_of(call.args[0]).bits()) fail_signature(call);
  return static_cast<i64>(scale);
}

NodeId narrowed(Lowering& lowering, NodeId value, int detail) {
  const Type twice = lowering.type_of(value), type = Type::integer(twice.bits() / 2);
  if ((detail & kSaturates) != 0) {
    const bool is_signed = (detail & kSigned) != 0;
    const NodeId greatest =
        lowering.binary(Op::Sub, power_of_two(lowering, twice, type.bits() - (is_signed ? 1 : 0)), 1);
    value = lowering.binary(is_signed ? Op::SMin : Op::UMin, value, greatest);
    if (is_signed) value = lowering.binary(Op::SMax, value, lowering.binary(Op::Xor, greatest, -1));
  }
  return lowering.convert(Op::Trunc, type, value);
}

}  // namespace

NodeId with_overflow(Lowering& lowering, const IntrinsicCall& call, int detail) {
  const auto overflow = static_cast<Op>(detail);
  const NodeId value = lowering.binary(arithmetic_of(overflow), call.args[0], call.args[1]);
  return pair(lowering, call, value, lowering.compare(overflow, call.args[0], call.args[1]));
}

NodeId multiply_fixed(Lowering& lowering, const IntrinsicCall& call, int detail) {
  const NodeId a = widened(lowering, call.args[0], detail), b = widened(lowering, call.args[1], detail);
  const Op shift = (detail & kSigned) != 0 ? Op::AShr : Op::LShr;
  return narrowed(lowering, lowering.binary(shift, lowering.binary(Op::Mul, a, b), scale_of(lowering, call)), detail);
}

// Rounds downwards, as the multiplication does.
NodeId divide_fixed(Lowering& lowering, const IntrinsicCall& call, int detail) {
  const NodeId a = lowering.binary(Op::Shl, widened(lowering, call.args[0], detail), scale_of(lowering, call));
  const NodeId b = widened(lowering, call.args[1], detail);
  if ((detail & kSigned) == 0) return narrowed(lowering, lowering.binary(Op::UDiv, a, b), detail);
  const NodeId quotient = lowering.binary(Op::SDiv, a, b);
  const NodeId is_inexact = lowering.compare(Op::Ne, lowering.binary(Op::Mul, quotient, b), a);
  const NodeId is_negative = lowering.compare(Op::Slt, lowering.binary(Op::Xor, a, b), 0);
  const NodeId excess =
      lowering.convert(Op::ZExt, lowering.type_of(a), lowering.binary(Op::And, is_inexact, is_negative));
  return narrowed(lowering, lowering.binary(Op::Sub, quotient, excess), detail);
}

}  // namespace tessera::intrinsics
