#include "lower/abi/register_pairs.h"

#include "lower/hooks.h"
#include "lower/integer/integers.h"

namespace tessera {

NodeId into_register(Lowering& lowering, NodeId value) {
  const Type type = lowering.type_of(value);
  if (lowering.is_legal(type)) return value;
  return lowering.make(lowering.target.lowering->facts.pairs.join, type, limbs_of(lowering, value));
}

NodeId out_of_register(Lowering& lowering, NodeId value) {
  const Type type = lowering.type_of(value), word = lowering.target.pointer;
  if (lowering.is_legal(type)) return value;
  const PairOps& ops = lowering.target.lowering->facts.pairs;
  const NodeId words[] = {lowering.make(ops.low, word, {value}), lowering.make(ops.high, word, {value})};
  return join_limbs(lowering, type, words);
}

NodeId make_with_pairs(Lowering& lowering, Op op, Type type, Nodes args, i64 imm) {
  const std::span<NodeId> held = lowering.arena.copy(args);
  for (NodeId& arg : held) arg = into_register(lowering, arg);
  const NodeId result = lowering.make(op, type, held, imm);
  return type.is_void() ? result : out_of_register(lowering, result);
}

}  // namespace tessera
