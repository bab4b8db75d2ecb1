// Takes illegal integers apart, puts them together, and changes their width.
#include "lower/integer/integers.h"
#include "support/error.h"

namespace tessera {
namespace {

// The 64 bits of a Const or WideConst from `first` on. Limbs never straddle two words.
u64 constant_bits(const Lowering& lowering, const Node& node, unsigned first) {
  if (node.op == Op::Const) return node.imm >> first;
  const Nodes words = lowering.args(node);
  return first / 64 < words.size() ? static_cast<u64>(lowering[words[first / 64]].imm) >> first % 64 : 0;
}

// Defines the bits of `limb` above its low `bits`.
NodeId extend_in_place(Lowering& lowering, Op extension, NodeId limb, unsigned bits) {
  const Type type = lowering.type_of(limb), narrow = Type::integer(bits);
  const unsigned spare = type.bits() - bits;
  if (spare == 0 || extension == Op::AnyExt) return limb;
  if (extension == Op::ZExt) return lowering.binary(Op::And, limb, static_cast<i64>(low_bits(bits)));
  if (lowering.sign_bits(limb) > spare) return limb;
  if (bits > 1 && lowering.supports(Op::SExt, type, narrow))
    return lowering.convert(Op::SExt, type, lowering.convert(Op::Trunc, narrow, limb));
  return lowering.binary(Op::AShr, lowering.binary(Op::Shl, limb, spare), spare);
}

NodeId truncate(Lowering& lowering, Type to, NodeId value) {
  Limbs limbs = limbs_of(lowering, value);
  if (to == kI1) return lowering.compare(Op::Ne, lowering.binary(Op::And, limbs[0], 1), 0);
  limbs.resize(limb_count(lowering, to));
  limbs[0] = lowering.convert(Op::Trunc, limb_type(lowering, to), limbs[0]);
  return join_limbs(lowering, to, limbs);
}

NodeId extend(Lowering& lowering, Op extension, Type to, NodeId value) {
  const Type from = lowering.type_of(value), limb = limb_type(lowering, to);
  Limbs limbs = limbs_of(lowering, value);
  NodeId top = limbs.back();
  const unsigned top_bits = from.bits() - (limbs.size() - 1) * word_bits(lowering);
  if (lowering.is_legal(from)) {
    top = lowering.convert(extension, limb, top);
  } else {
    top = extend_in_place(lowering, extension, lowering.convert(Op::AnyExt, limb, top), top_bits);
  }
  limbs.back() = top;
  if (const unsigned count = limb_count(lowering, to); count > limbs.size()) {
    const NodeId fill =
        extension == Op::SExt ? lowering.binary(Op::AShr, top, limb.bits() - 1) : lowering.constant(limb, 0);
    limbs.resize(count, fill);
  }
  return join_limbs(lowering, to, limbs);
}

}  // namespace

Type container_type(const Lowering& lowering, unsigned bits) {
  const unsigned word = word_bits(lowering);
  for (unsigned width = 8; width < word; width *= 2)
    if (width >= bits && lowering.is_legal(Type::integer(width))) return Type::integer(width);
  return Type::integer(align_up(bits, word));
}

Type limb_type(const Lowering& lowering, Type type) {
  return is_wide(lowering, type) ? lowering.target.pointer : container_type(lowering, type.bits());
}

unsigned limb_count(const Lowering& lowering, Type type) { return (type.bits() - 1) / word_bits(lowering) + 1; }

Limbs limbs_of(Lowering& lowering, NodeId value) {
  const Node node = lowering[value];
  Limbs limbs(lowering.arena);
  if (node.op == Op::Parts) {
    limbs.append(lowering.args(node));
  } else if (lowering.is_legal(node.type)) {
    limbs.push_back(value);
  } else {
    TESSERA_CHECK(node.op == Op::Undef || node.op == Op::Const || node.op == Op::WideConst);
    const Type limb = limb_type(lowering, node.type);
    for (unsigned first = 0; first < node.type.bits(); first += limb.bits()) {
      const i64 bits = node.op == Op::Undef ? 0 : sign_extend(constant_bits(lowering, node, first), limb.bits());
      limbs.push_back(node.op == Op::Undef ? lowering.undef(limb) : lowering.constant(limb, bits));
    }
  }
  return limbs;
}

NodeId join_limbs(Lowering& lowering, Type type, Nodes limbs) {
  return lowering.type_of(limbs[0]) == type ? limbs[0] : lowering.append(Op::Parts, type, limbs);
}

std::optional<u64> small_constant(Lowering& lowering, NodeId value) {
  if (lowering[value].op == Op::Const) return lowering[value].unsigned_imm();
  if (lowering[value].op != Op::Parts && lowering[value].op != Op::WideConst) return std::nullopt;
  const unsigned bits = lowering.type_of(value).bits();
  u64 result = 0;
  unsigned first = 0;
  for (const NodeId id : limbs_of(lowering, value)) {
    const Node& limb = lowering[id];
    if (limb.op != Op::Const) return std::nullopt;
    const u64 part = limb.unsigned_imm() & low_bits(bits - first);
    if (part != 0 && first >= 64) return std::nullopt;
    if (part != 0) result |= part << first;
    first += limb.type.bits();
  }
  return result;
}

NodeId power_of_two(Lowering& lowering, Type type, unsigned exponent) {
  if (type.bits() <= 64) return lowering.constant(type, sign_extend(u64{1} << exponent, type.bits()));
  const std::span<u64> words = lowering.arena.array<u64>(exponent / 64 + 1);
  words.back() = u64{1} << exponent % 64;
  return lowering.wide_constant(type, words);
}

NodeId resize_integer(Lowering& lowering, const Node& node) {
  const NodeId value = node.arg[0];
  const Type from = lowering.type_of(value);
  if (node.op == Op::Trunc && node.type == kI1) return truncate(lowering, kI1, value);
  if (lowering.is_legal(node.type) && lowering.is_legal(from)) return {};
  return node.op == Op::Trunc ? truncate(lowering, node.type, value) : extend(lowering, node.op, node.type, value);
}

}  // namespace tessera
