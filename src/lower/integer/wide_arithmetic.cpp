// Multiplication and division of integers of several words. Where straight code would be quadratic, there is a loop.
#include "lower/build/runtime.h"
#include "lower/integer/integers.h"

namespace tessera {
namespace {

constexpr unsigned kMaxUnrolledRows = 8;
constexpr float kLoopsAgain = 0.9F;

bool is_sign_of(const Lowering& lowering, NodeId high, NodeId low) {
  if (const std::optional<i64> known = lowering.constant_value(low))
    return lowering.constant_value(high) == *known >> 63;
  const Node& node = lowering[high];
  return node.op == Op::AShr && node.arg[0] == low && lowering.constant_value(node.arg[1]) == node.type.bits() - 1;
}

// Adds `a` * `factor`, moved up by `first` words, to `sum`.
Limbs add_row(Lowering& lowering, Nodes sum, Nodes a, NodeId factor, size_t first) {
  const NodeId zero = lowering.constant(lowering.type_of(factor), 0);
  Limbs lows(lowering.arena, sum.size(), zero), highs(lowering.arena, sum.size(), zero);
  for (size_t i = first; i < sum.size(); ++i) {
    const NodeId limb = a[i - first];
    if (is_zero(lowering, limb)) continue;
    lows[i] = lowering.binary(Op::Mul, limb, factor);
    if (i + 1 < sum.size()) highs[i + 1] = lowering.binary(Op::UMulHigh, limb, factor);
  }
  return add_limbs(lowering, sum, add_limbs(lowering, lows, highs));
}

// Each turn adds the row for the lowest word of `b`, and moves both factors on by a word.
NodeId multiply_in_loop(Lowering& lowering, NodeId a, NodeId b) {
  const Type type = lowering.type_of(a);
  const BlockId loop = lowering.new_block({type, type, type}), done = lowering.new_block({type});
  lowering.jump({loop, {lowering.constant(type, 0), a, b}});
  lowering.enter(loop);
  const Limbs before = limbs_of(lowering, lowering.parameter(loop, 0));
  const NodeId left = lowering.parameter(loop, 1), right = lowering.parameter(loop, 2);
  const NodeId factor = limbs_of(lowering, right)[0];
  const NodeId sum = join_limbs(lowering, type, add_row(lowering, before, limbs_of(lowering, left), factor, 0));
  const NodeId next_left = lowering.binary(Op::Shl, left, word_bits(lowering));
  const NodeId next_right = lowering.binary(Op::LShr, right, word_bits(lowering));
  lowering.branch(lowering.compare(Op::Ne, next_right, 0), {loop, {sum, next_left, next_right}}, {done, {sum}},
                  kLoopsAgain);
  lowering.resume(done);
  return lowering.parameter(done, 0);
}

unsigned nonzero_count(const Lowering& lowering, Nodes limbs) {
  unsigned count = 0;
  for (const NodeId limb : limbs) count += is_zero(lowering, limb) ? 0 : 1;
  return count;
}

// Long division, a bit at a time from the dividend's highest one. The quotient's bits enter the dividend from below
// as its own leave at the top. The remainder never exceeds the bits that have left, so doubling it cannot overflow.
NodeId divide_in_loop(Lowering& lowering, NodeId dividend, NodeId divisor, bool wants_remainder) {
  const Type type = lowering.type_of(dividend), word = lowering.target.pointer;
  const NodeId skipped = lowering.unary(Op::CtlzNonzero, lowering.binary(Op::Or, dividend, 1));
  const NodeId start = lowering.binary(Op::Shl, dividend, skipped);
  const BlockId loop = lowering.new_block({type, type, word}), done = lowering.new_block({type});
  lowering.jump({loop, {lowering.constant(type, 0), start, lowering.resize(Op::ZExt, word, skipped)}});

  lowering.enter(loop);
  const NodeId bits = lowering.parameter(loop, 1);
  const NodeId doubled = lowering.binary(Op::Shl, lowering.parameter(loop, 0), 1);
  const NodeId trial = lowering.binary(Op::Or, doubled, lowering.binary(Op::LShr, bits, type.bits() - 1));
  const NodeId fits = lowering.compare(Op::Uge, trial, divisor);
  const NodeId remainder = lowering.select(fits, lowering.binary(Op::Sub, trial, divisor), trial);
  const NodeId moved = lowering.binary(Op::Shl, bits, 1);
  const NodeId quotient = lowering.binary(Op::Or, moved, lowering.convert(Op::ZExt, type, fits));
  const NodeId turns = lowering.binary(Op::Add, lowering.parameter(loop, 2), 1);
  lowering.branch(lowering.compare(Op::Ult, turns, type.bits()), {loop, {remainder, quotient, turns}},
                  {done, {wants_remainder ? remainder : quotient}}, kLoopsAgain);
  lowering.resume(done);
  return lowering.parameter(done, 0);
}

// Divides the magnitudes. A remainder has the dividend's sign.
NodeId divide_signed(Lowering& lowering, NodeId a, NodeId b, bool wants_remainder) {
  const NodeId dividend = lowering.unary(Op::Abs, a), divisor = lowering.unary(Op::Abs, b);
  const NodeId magnitude = lowering.binary(wants_remainder ? Op::URem : Op::UDiv, dividend, divisor);
  const NodeId signs = wants_remainder ? a : lowering.binary(Op::Xor, a, b);
  const NodeId sign = lowering.binary(Op::AShr, signs, lowering.type_of(a).bits() - 1);
  return lowering.binary(Op::Sub, lowering.binary(Op::Xor, magnitude, sign), sign);
}

// The number of limbs up to the last that is not known to be zero.
unsigned significant_limbs(Lowering& lowering, NodeId value) {
  const Limbs limbs = limbs_of(lowering, value);
  unsigned count = limbs.size();
  while (count > 1 && is_zero(lowering, limbs[count - 1])) --count;
  return count;
}

}  // namespace

bool has_high_product(const Lowering& lowering) { return lowering.supports(Op::UMulHigh, lowering.target.pointer); }

NodeId multiply_wide(Lowering& lowering, NodeId a, NodeId b) {
  const Type type = lowering.type_of(a);
  const Limbs left = limbs_of(lowering, a), right = limbs_of(lowering, b);
  if (left.size() == 2 && !has_high_product(lowering))
    return call_runtime(lowering, {"__mul", mode_name(type), "3"}, type, {a, b});
  if (left.size() == 2 && is_sign_of(lowering, left[1], left[0]) && is_sign_of(lowering, right[1], right[0])) {
    const NodeId product[] = {lowering.binary(Op::Mul, left[0], right[0]),
                              lowering.binary(Op::SMulHigh, left[0], right[0])};
    return join_limbs(lowering, type, product);
  }
  const unsigned rows = nonzero_count(lowering, right);
  if (nonzero_count(lowering, left) < rows) return multiply_wide(lowering, b, a);
  if (rows > 1 && rows * left.size() > kMaxUnrolledRows * kMaxUnrolledRows) return multiply_in_loop(lowering, a, b);
  Limbs sum(lowering.arena, left.size(), lowering.constant(lowering.target.pointer, 0));
  for (size_t i = 0; i < right.size(); ++i)
    if (!is_zero(lowering, right[i])) sum = add_row(lowering, sum, left, right[i], i);
  return join_limbs(lowering, type, sum);
}

NodeId divide_slowly(Lowering& lowering, const Node& node) {
  const NodeId a = node.arg[0], b = node.arg[1];
  const bool is_signed = node.op == Op::SDiv || node.op == Op::SRem;
  const bool wants_remainder = node.op == Op::URem || node.op == Op::SRem;
  const unsigned count = limb_count(lowering, node.type);

  const unsigned in_dividend = significant_limbs(lowering, a), in_divisor = significant_limbs(lowering, b);
  if (const unsigned needed = in_dividend > in_divisor ? in_dividend : in_divisor; needed < count) {
    const Type narrow = Type::integer(needed * word_bits(lowering));
    const NodeId result =
        lowering.make(wants_remainder ? Op::URem : Op::UDiv, narrow,
                      {lowering.convert(Op::Trunc, narrow, a), lowering.convert(Op::Trunc, narrow, b)});
    return lowering.convert(Op::ZExt, node.type, result);
  }
  if (count <= 2) {
    return call_runtime(lowering,
                        {is_signed ? "__" : "__u", wants_remainder ? "mod" : "div", mode_name(node.type), "3"},
                        node.type, {a, b}, is_signed);
  }
  return is_signed ? divide_signed(lowering, a, b, wants_remainder) : divide_in_loop(lowering, a, b, wants_remainder);
}

}  // namespace tessera
