// memcpy, memmove and memset: a few loads and stores for a small constant size, else a library call, or a loop where
// no call is allowed.
#include <algorithm>

#include "lower/intrinsic/intrinsics.h"

namespace tessera {
namespace {

// The most accesses that are better than a call.
struct Budget {
  unsigned for_speed, for_size;
};
constexpr Budget kCopyBudget{8, 4}, kFillBudget{16, 8}, kBudgetWithoutCall{32, 16};
constexpr unsigned kVectorBytes = 16;

struct Chunk {
  Type type;
  u32 offset;
};

// One side of a transfer.
struct Region {
  NodeId address;
  Access access;
};

Type chunk_type(const Lowering& lowering, u64 bytes) {
  const Type word = lowering.target.pointer;
  return bytes > word.store_bytes() ? word.with_lanes(bytes / word.store_bytes()) : Type::integer(bytes * 8);
}

// Covers the bytes with the widest accesses. A tail that would take several takes one, which overlaps the one before.
std::optional<Vec<Chunk>> plan_chunks(Lowering& lowering, NodeId size_node, Budget budget, bool is_volatile,
                                      u32 align) {
  if (lowering[size_node].op != Op::Const) return std::nullopt;
  const u64 size = lowering[size_node].unsigned_imm();
  const bool has_vectors =
      lowering.is_legal(chunk_type(lowering, kVectorBytes)) && !lowering.info.global.attrs->no_implicit_float;
  u64 widest = has_vectors ? kVectorBytes : lowering.target.pointer.store_bytes();
  if (align < lowering.info.policy.cpu.strict_align) widest = std::min<u64>(widest, align);
  const unsigned most = lowering.info.opt_size ? budget.for_size : budget.for_speed;

  Vec<Chunk> chunks(lowering.arena);
  for (u64 done = 0; done < size;) {
    if (chunks.size() == most) return std::nullopt;
    const u64 left = size - done;
    u64 bytes = left >= widest ? widest : std::bit_floor(left);
    if (left < widest && done != 0 && !is_volatile && !lowering.strict_align) {
      bytes = std::bit_ceil(left);
      done = size - bytes;
    }
    chunks.push_back({chunk_type(lowering, bytes), static_cast<u32>(done)});
    done += bytes;
  }
  return chunks;
}

NodeId load_chunk(Lowering& lowering, Region from, Chunk chunk) {
  return lowering.load(chunk.type, lowering.offset(from.address, chunk.offset), from.access.at_offset(chunk.offset));
}

void store_chunk(Lowering& lowering, NodeId value, Region to, Chunk chunk) {
  lowering.store(value, lowering.offset(to.address, chunk.offset), to.access.at_offset(chunk.offset));
}

// Runs `body(index)` for the index of each of `size` bytes, upwards unless `downwards` is given and holds.
template <class Body>
void for_each_byte(Lowering& lowering, NodeId size, NodeId downwards, Body body) {
  const Type word = lowering.target.pointer;
  const NodeId zero = lowering.constant(word, 0), last = lowering.binary(Op::Sub, size, 1);
  const BlockId loop = lowering.new_block({word}), done = lowering.new_block();
  lowering.branch(lowering.compare(Op::Ne, size, 0), {loop, {zero}}, {done});
  lowering.enter(loop);
  const NodeId count = lowering.parameter(loop, 0);
  body(downwards ? lowering.select(downwards, lowering.binary(Op::Sub, last, count), count) : count);
  const NodeId next = lowering.binary(Op::Add, count, 1);
  lowering.branch(lowering.compare(Op::Ne, next, size), {loop, {next}}, {done}, 0.9F);
  lowering.resume(done);
}

constexpr i64 kBlockBytes = 256;  // the most for Service::CopyBlock and Service::ClearBlock
constexpr Budget kBlockBudget{6, 2};

// False if the target has no such operation, or it does not suit. `from` is none for clearing.
bool use_blocks(Lowering& lowering, Region to, NodeId from, NodeId size_node) {
  const i64 size = lowering.constant_value(size_node).value_or(-1);
  const i64 most = kBlockBytes * (lowering.info.opt_size ? kBlockBudget.for_size : kBlockBudget.for_speed);
  if (size < 0 || size > most || to.access.is_volatile) return false;
  const std::optional<Op> op = lowering.target.op_for(from ? Service::CopyBlock : Service::ClearBlock);
  if (!op) return false;
  for (i64 done = 0; done < size; done += kBlockBytes) {
    const NodeId bytes = lowering.constant(lowering.target.pointer, std::min(size - done, kBlockBytes));
    if (from)
      lowering.make(*op, kVoid, {lowering.offset(to.address, done), lowering.offset(from, done), bytes});
    else
      lowering.make(*op, kVoid, {lowering.offset(to.address, done), bytes});
  }
  return true;
}

// The library knows only the default address space.
bool library_reaches(Region region) { return region.access.address_space == 0; }

void transfer(Lowering& lowering, Region to, Region from, NodeId size, bool may_overlap, bool may_call) {
  size = lowering.resize(Op::ZExt, lowering.target.pointer, size);
  if (!may_overlap && use_blocks(lowering, to, from.address, size)) return;
  may_call = may_call && library_reaches(to) && library_reaches(from);
  if (const auto chunks = plan_chunks(lowering, size, may_call ? kCopyBudget : kBudgetWithoutCall,
                                      to.access.is_volatile, std::min(to.access.align(), from.access.align()))) {
    Vec<NodeId> values(lowering.arena);
    if (may_overlap)
      for (const Chunk chunk : *chunks) values.push_back(load_chunk(lowering, from, chunk));
    for (u32 i = 0; i < chunks->size(); ++i)
      store_chunk(lowering, may_overlap ? values[i] : load_chunk(lowering, from, (*chunks)[i]), to, (*chunks)[i]);
  } else if (may_call) {
    const NodeId args[] = {to.address, from.address, size};
    call_library(lowering, may_overlap ? "memmove" : "memcpy", kVoid, args);
  } else {
    const NodeId downwards = may_overlap ? lowering.compare(Op::Ugt, to.address, from.address) : NodeId();
    for_each_byte(lowering, size, downwards, [&](NodeId index) {
      const NodeId byte = lowering.load(kI8, lowering.binary(Op::Add, from.address, index), from.access.at_offset(1));
      lowering.store(byte, lowering.binary(Op::Add, to.address, index), to.access.at_offset(1));
    });
  }
}

NodeId repeat_byte(Lowering& lowering, NodeId byte, Type type) {
  if (type == kI8) return byte;
  const Type word = lowering.target.pointer;
  const NodeId repeated = lowering.binary(Op::Mul, lowering.convert(Op::ZExt, word, byte), 0x0101010101010101);
  return type.is_vector() ? lowering.make(Op::Splat, type, {repeated}) : lowering.convert(Op::Trunc, type, repeated);
}

Region region_of(const Lowering& lowering, const IntrinsicCall& call, unsigned index) {
  const u32 align = index < call.params.size() ? call.params[index].align : 0;
  Access access = Access::aligned(align == 0 ? 1 : align);
  access.is_volatile = lowering[call.args[3]].imm != 0;
  if (call.signature.is_composite())
    if (const Type pointer = lowering.module.composite(call.signature).members[index + 1]; pointer.is_pointer())
      access.address_space = pointer.address_space();
  return {call.args[index], access};
}

}  // namespace

void copy_memory(Lowering& lowering, NodeId to, NodeId from, NodeId size, Access to_access, Access from_access) {
  transfer(lowering, {to, to_access}, {from, from_access}, size, /*may_overlap=*/false, /*may_call=*/true);
}

void copy_without_call(Lowering& lowering, NodeId to, NodeId from, u64 size, Access to_access, Access from_access) {
  const Type word = lowering.target.pointer;
  const u32 step = word.store_bytes();
  const u64 looped = size > u64{step} * (kBudgetWithoutCall.for_size - 1) ? size / step * step : 0;
  if (looped != 0) {
    for_each_byte(lowering, lowering.constant(word, static_cast<i64>(looped / step)), {}, [&](NodeId index) {
      const NodeId at = lowering.binary(Op::Mul, index, step);
      const NodeId value = lowering.load(word, lowering.binary(Op::Add, from, at), from_access.at_offset(step));
      lowering.store(value, lowering.binary(Op::Add, to, at), to_access.at_offset(step));
    });
  }
  const auto rest = [&](NodeId address, Access access) {
    return Region{lowering.offset(address, static_cast<i64>(looped)), access.at_offset(looped)};
  };
  const NodeId bytes_left = lowering.constant(word, static_cast<i64>(size - looped));
  const Region source = rest(from, from_access);
  transfer(lowering, rest(to, to_access), source, bytes_left, /*may_overlap=*/false, /*may_call=*/false);
}

namespace intrinsics {

NodeId copy(Lowering& lowering, const IntrinsicCall& call, int detail) {
  transfer(lowering, region_of(lowering, call, 0), region_of(lowering, call, 1), call.args[2], /*may_overlap=*/false,
           detail == kMayCall);
  return {};
}

NodeId move(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  transfer(lowering, region_of(lowering, call, 0), region_of(lowering, call, 1), call.args[2], /*may_overlap=*/true,
           /*may_call=*/true);
  return {};
}

NodeId fill(Lowering& lowering, const IntrinsicCall& call, int detail) {
  const Region to = region_of(lowering, call, 0);
  const NodeId byte = call.args[1], size = lowering.resize(Op::ZExt, lowering.target.pointer, call.args[2]);
  if (lowering.type_of(byte) != kI8) fail_signature(call);
  if (lowering.constant_value(byte) == 0 && use_blocks(lowering, to, {}, size)) return {};
  const bool may_call = detail == kMayCall && library_reaches(to);
  if (const auto chunks = plan_chunks(lowering, size, may_call ? kFillBudget : kBudgetWithoutCall,
                                      to.access.is_volatile, to.access.align())) {
    NodeId value;
    for (const Chunk chunk : *chunks) {
      if (!value || lowering.type_of(value) != chunk.type) value = repeat_byte(lowering, byte, chunk.type);
      store_chunk(lowering, value, to, chunk);
    }
  } else if (may_call) {
    const NodeId args[] = {to.address, lowering.convert(Op::ZExt, kI32, byte), size};
    call_library(lowering, "memset", kVoid, args);
  } else {
    for_each_byte(lowering, size, {}, [&](NodeId index) {
      lowering.store(byte, lowering.binary(Op::Add, to.address, index), to.access.at_offset(1));
    });
  }
  return {};
}

}  // namespace intrinsics
}  // namespace tessera
