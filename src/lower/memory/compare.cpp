#include "lower/memory/compare.h"

#include <algorithm>

#include "lower/build/builder.h"

namespace tessera {
namespace {

constexpr u64 kMostComparedBytes = 256;  // the most for Service::CompareBlocks
constexpr u64 kMostWords = 4, kMostWordsForSize = 1;

// The last access may overlap the one before it.
NodeId differ(Lowering& lowering, NodeId a, NodeId b, u64 size) {
  const u64 bytes = std::min<u64>(std::bit_floor(size), lowering.target.pointer.store_bytes());
  const Type type = Type::integer(8 * bytes);
  NodeId differences = lowering.constant(type, 0);
  for (u64 done = 0; done < size; done += bytes) {
    const auto at = static_cast<i64>(std::min(done, size - bytes));
    const NodeId first = lowering.load(type, lowering.offset(a, at), {});
    const NodeId second = lowering.load(type, lowering.offset(b, at), {});
    if (size == bytes) return lowering.compare(Op::Ne, first, second);
    differences = lowering.binary(Op::Or, differences, lowering.binary(Op::Xor, first, second));
  }
  return lowering.compare(Op::Ne, differences, 0);
}

NodeId order(Lowering& lowering, NodeId a, NodeId b, Type type) {
  const auto first_byte_highest = [&](NodeId address) {
    const NodeId bytes = lowering.load(type, address, {});
    return lowering.target.big_endian || type == kI8 ? bytes : lowering.unary(Op::Bswap, bytes);
  };
  const NodeId first = first_byte_highest(a), second = first_byte_highest(b);
  const NodeId above = lowering.convert(Op::ZExt, kI32, lowering.compare(Op::Ugt, first, second));
  return lowering.binary(Op::Sub, above, lowering.convert(Op::ZExt, kI32, lowering.compare(Op::Ult, first, second)));
}

}  // namespace

NodeId compare_in_line(Lowering& lowering, const CallOperands& call) {
  if (call.args.size() != 3 || !lowering.info.optimise || !lowering.module.is_global(call.direct)) return {};
  const std::string_view name = lowering.module[call.direct].name;
  const u64 size = lowering.constant_value(call.args[2]).value_or(0), word = lowering.target.pointer.store_bytes();
  const Type signature[] = {kI32, Type::pointer(), Type::pointer(), lowering.target.pointer};
  if (size == 0 || (name != "memcmp" && name != "bcmp") || !calls_library(lowering, call, name, signature)) return {};
  if (lowering.strict_align && size > 1) return {};
  const std::optional<Op> by_block = lowering.target.op_for(Service::CompareBlocks);
  if (name == "bcmp" && size <= word * (by_block || lowering.info.opt_size ? kMostWordsForSize : kMostWords))
    return lowering.convert(Op::ZExt, kI32, differ(lowering, call.args[0], call.args[1], size));
  if (by_block && size <= kMostComparedBytes) return lowering.make(*by_block, kI32, call.args);
  if (size > word || !std::has_single_bit(size)) return {};
  return order(lowering, call.args[0], call.args[1], Type::integer(8 * size));
}

}  // namespace tessera
