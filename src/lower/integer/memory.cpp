// Loads and stores of illegal integers, as legal ones that touch exactly the value's bytes. The bits between a
// value's width and the end of its last byte are stored as zeros.
#include "lower/abi/register_pairs.h"
#include "lower/build/legalise.h"
#include "lower/integer/integers.h"
#include "support/error.h"

namespace tessera {
namespace {

// Some bytes of a value, which one legal access can reach.
struct Chunk {
  Type type;
  unsigned limb;
  unsigned shift;  // in bits, within the limb
  unsigned offset;
};

Vec<Chunk> chunks_of(Lowering& lowering, Type type) {
  const unsigned size = type.store_bytes(), word = word_bits(lowering) / 8;
  Vec<Chunk> chunks(lowering.arena);
  for (unsigned done = 0; done < size;) {
    const unsigned bytes = size - done >= word ? word : std::bit_floor(size - done);
    const unsigned offset = lowering.target.big_endian ? size - done - bytes : done;
    chunks.push_back({Type::integer(bytes * 8), done / word, done % word * 8, offset});
    done += bytes;
  }
  if (chunks[0].type == type) unsupported("the target cannot load or store {}", to_string(type));
  return chunks;
}

// A device may tell one access from two.
std::optional<Op> whole_access(const Lowering& lowering, const Node& node, Service service, Type type) {
  const Type word = lowering.target.pointer;
  if (!node.access().is_volatile || type.bits() != 2 * word.bits() || node.access().align() < word.store_bytes())
    return std::nullopt;
  const std::optional<Op> op = lowering.target.op_for(service);
  return op && lowering.supports(*op, node.type, node.op == Op::Load ? word : type) ? op : std::nullopt;
}

}  // namespace

NodeId load_integer(Lowering& lowering, const Node& node) {
  if (const std::optional<Op> op = whole_access(lowering, node, Service::LoadPair, node.type))
    return make_with_pairs(lowering, *op, node.type, lowering.args(node), node.imm);
  const Type limb = limb_type(lowering, node.type);
  Limbs limbs(lowering.arena, limb_count(lowering, node.type));
  for (const Chunk& chunk : chunks_of(lowering, node.type)) {
    const NodeId address = lowering.offset(node.arg[0], chunk.offset);
    NodeId bits = lowering.load(chunk.type, address, node.access().at_offset(chunk.offset));
    bits = lowering.convert(Op::ZExt, limb, bits);
    NodeId& whole = limbs[chunk.limb];
    whole = whole ? lowering.binary(Op::Or, whole, lowering.binary(Op::Shl, bits, chunk.shift)) : bits;
  }
  if (node.type == kI1) return lowering.convert(Op::Trunc, kI1, limbs[0]);
  return join_limbs(lowering, node.type, limbs);
}

NodeId split_unaligned(Lowering& lowering, const Node& node) {
  const bool is_load = node.op == Op::Load;
  const Type type = is_load ? node.type : lowering.type_of(node.arg[0]);
  const Type whole = Type::integer(type.total_bits()), part = Type::integer(8 * node.access().align());
  NodeId bits = is_load ? lowering.constant(whole, 0) : lowering.convert(Op::Bitcast, whole, node.arg[0]);
  for (unsigned at = 0; at < whole.bits(); at += part.bits()) {
    const unsigned offset = (lowering.target.big_endian ? whole.bits() - part.bits() - at : at) / 8;
    const NodeId address = lowering.offset(node.arg[node.count - 1], offset);
    const Access access = node.access().at_offset(offset);
    if (is_load) {
      const NodeId loaded = lowering.convert(Op::ZExt, whole, lowering.load(part, address, access));
      bits = lowering.binary(Op::Or, bits, lowering.binary(Op::Shl, loaded, at));
    } else {
      lowering.store(lowering.convert(Op::Trunc, part, lowering.binary(Op::LShr, bits, at)), address, access);
    }
  }
  return is_load ? lowering.convert(Op::Bitcast, type, bits) : NodeId();
}

void store_integer(Lowering& lowering, const Node& node) {
  const Type type = lowering.type_of(node.arg[0]);
  if (const std::optional<Op> op = whole_access(lowering, node, Service::StorePair, type)) {
    make_with_pairs(lowering, *op, kVoid, lowering.args(node), node.imm);
    return;
  }
  const NodeId padded = lowering.convert(Op::ZExt, Type::integer(type.store_bytes() * 8), node.arg[0]);
  const Limbs limbs = limbs_of(lowering, padded);
  for (const Chunk& chunk : chunks_of(lowering, type)) {
    NodeId bits = limbs[chunk.limb];
    if (chunk.shift != 0) bits = lowering.binary(Op::LShr, bits, chunk.shift);
    const NodeId address = lowering.offset(node.arg[1], chunk.offset);
    lowering.store(lowering.convert(Op::Trunc, chunk.type, bits), address, node.access().at_offset(chunk.offset));
  }
}

}  // namespace tessera
