#include "lower/memory/pointers.h"

#include "lower/abi/addresses.h"
#include "lower/hooks.h"

namespace tessera {
namespace {

// Beyond this an address mode is unlikely to hold the constant.
constexpr unsigned kDisplacementBits = 24, kSharedSymbolBits = 19;

struct Sum {
  NodeId value;
  i64 constant = 0;
};

Sum split_constant(const Lowering& lowering, NodeId id, u8 needed_flags) {
  const Node& node = lowering[id];
  if (node.op != Op::Add || (node.flags & needed_flags) != needed_flags) return {id};
  const auto constant = lowering.constant_value(node.arg[1]);
  return constant && fits_signed(*constant, kDisplacementBits) ? Sum{node.arg[0], *constant} : Sum{id};
}

// The index, as wide as a pointer. A sum that cannot wrap may be extended term by term.
Sum split_index(Lowering& lowering, NodeId index) {
  const Type pointer = lowering.target.pointer;
  const Node node = lowering[index];
  if (node.type == pointer && (node.op == Op::SExt || node.op == Op::ZExt) && node.has(kSoleUse)) {
    const Sum narrow =
        split_constant(lowering, node.arg[0], kSoleUse | (node.op == Op::SExt ? kNoSignedWrap : kNoUnsignedWrap));
    if (narrow.constant > 0 || (narrow.constant < 0 && node.op == Op::SExt))
      return {lowering.convert(node.op, pointer, narrow.value), narrow.constant};
  }
  return split_constant(lowering, lowering.resize(Op::SExt, pointer, index), kSoleUse);
}

NodeId scaled(Lowering& lowering, NodeId index, i64 scale) {
  if (scale == 1) return index;
  const auto bits = static_cast<u64>(scale) & low_bits(lowering.type_of(index).bits());
  return std::has_single_bit(bits) ? lowering.binary(Op::Shl, index, std::countr_zero(bits))
                                   : lowering.binary(Op::Mul, index, scale);
}

}  // namespace

NodeId index_pointer(Lowering& lowering, NodeId base, NodeId index, i64 scale) {
  const Type type = lowering.type_of(base);
  if (type.is_vector() || !lowering.info.optimise || !fits_signed(scale, kDisplacementBits))
    return lowering.binary(Op::Add, base, scaled(lowering, lowering.resize(Op::SExt, type, index), scale));
  Sum start = split_constant(lowering, base, 0);
  // The parts of one global can then share a register.
  if (const Node& symbol = lowering[base]; symbol.op == Op::Address &&
                                           fits_signed(symbol.symbol().offset, kSharedSymbolBits) &&
                                           lowering.target.lowering->facts.loops.displaces_index)
    start = {bare_symbol(lowering, symbol.symbol().id), symbol.symbol().offset};
  const Sum steps = split_index(lowering, index);
  const NodeId variable = lowering.binary(Op::Add, start.value, scaled(lowering, steps.value, scale));
  return lowering.offset(variable, start.constant + steps.constant * scale);
}

}  // namespace tessera
