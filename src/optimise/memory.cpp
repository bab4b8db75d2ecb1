#include "optimise/memory.h"

#include "optimise/costs.h"

namespace tessera::optimise {
namespace {

constexpr i32 kSearchBudget = 100;  // in blocks and writes

// Null unless the bytes lie within a constant variable.
const Initializer* constant_at(const Function& function, const Extent& extent) {
  const Node& base = function[extent.base];
  if (base.op != Op::Address || base.symbol().offset != 0) return nullptr;
  const Initializer* constant = function.facts.constant_bytes(base.symbol().id);
  if (constant == nullptr) return nullptr;
  const u64 size = function.module.alloc_size(function.module[base.symbol().id].type);
  return extent.size <= size && static_cast<u64>(extent.offset) <= size - extent.size ? constant : nullptr;
}

}  // namespace

Memory::Memory(Function& function, const Shape& shape, const Dominators& dominators)
    : function_(function),
      shape_(shape),
      dominators_(dominators),
      aliases_(function, shape),
      blocks_(function.arena, function.graph.blocks.size()),
      facts_(function.arena),
      latest_(function.graph.nodes.size() / 8),
      writes_(function.arena),
      pending_(function.arena) {}

void Memory::enter(BlockId block) {
  block_ = block;
  writes_.clear();
}

void Memory::leave() {
  blocks_[block_].writes = function_.arena.copy<Extent>(writes_);
  blocks_[block_].is_listed = true;
}

void Memory::pass(NodeId id) {
  const Node& node = function_[id];
  if ((node.op != Op::Load && node.op != Op::Store) || !node.access().is_simple()) {
    if (const std::optional<Extent> written = written_by(function_, node)) writes_.push_back(*written);
    return;
  }
  const Extent extent = extent_of_access(function_, node);
  if (node.op == Op::Store) writes_.push_back(extent);
  if (node.op == Op::Store && is_rounded_by_store(function_, node.arg[0])) return;
  u32& latest = latest_[{extent.base, extent.offset}];
  facts_.push_back({node.op == Op::Load ? id : node.arg[0], extent.size, block_, writes_.size(), latest});
  latest = facts_.size();
}

NodeId Memory::find(const Extent& extent) {
  const auto entry = latest_.find({extent.base, extent.offset});
  if (entry == latest_.end()) return {};
  u32& latest = entry.value();
  while (latest != 0 && !dominators_.dominates(facts_[latest - 1].block, block_)) latest = facts_[latest - 1].earlier;
  if (latest == 0) return {};
  const Fact& fact = facts_[latest - 1];
  return fact.size >= extent.size && still_holds(fact, extent) ? function_.resolve(fact.value) : NodeId();
}

// A block that the walk has not finished still has its old nodes, which write the same.
std::span<const Extent> Memory::writes_of(BlockId block) {
  BlockState& state = blocks_[block];
  if (state.is_listed) return state.writes;
  Vec<Extent> writes(function_.arena);
  for (const NodeId id : function_.body(block))
    if (const std::optional<Extent> written = written_by(function_, function_[id])) writes.push_back(*written);
  state.is_listed = true;
  return state.writes = writes;
}

bool Memory::are_apart(std::span<const Extent> writes, const Extent& extent) {
  budget_ -= static_cast<i32>(std::min<size_t>(writes.size(), kSearchBudget)) + 1;
  // The nodes that an extent names may have been replaced since.
  const auto overlaps = [&](const Extent& write) {
    if (!write.base) return aliases_.may_overlap(write, extent);
    Extent now = extent_of(function_, write.base, write.size);
    now.offset = static_cast<i64>(static_cast<u64>(now.offset) + write.offset);
    return aliases_.may_overlap(now, extent);
  };
  return budget_ >= 0 && std::ranges::none_of(writes, overlaps);
}

// The address is the same value all the way, since it was made before the fact was.
bool Memory::still_holds(const Fact& fact, const Extent& extent) {
  budget_ = kSearchBudget;
  const std::span<const Extent> here = writes_;
  if (fact.block == block_) return are_apart(here.subspan(fact.writes_before), extent);
  if (!are_apart(here, extent) || !are_apart(writes_of(fact.block).subspan(fact.writes_before), extent)) return false;
  blocks_[fact.block].search = ++searches_;
  pending_.clear();
  pending_.push_back(block_);
  while (!pending_.empty()) {
    for (const Arrival& arrival : shape_.arrivals(pending_.pop_back())) {
      if (--budget_ < 0) return false;
      if (!arrival.edge->to || blocks_[arrival.from].search == searches_) continue;
      blocks_[arrival.from].search = searches_;
      if (!are_apart(writes_of(arrival.from), extent)) return false;
      pending_.push_back(arrival.from);
    }
  }
  return true;
}

LoadedConstant load_constant(Function& function, const Extent& extent, Type type) {
  if (type.is_vector() || type.is_composite() || extent.size > sizeof(u64)) return {};
  const Initializer* constant = constant_at(function, extent);
  if (constant == nullptr) return {};
  const u64 start = extent.offset;
  const auto reloc = std::ranges::partition_point(
      constant->relocs, [&](const DataReloc& each) { return each.offset + each.bytes <= start; });
  if (reloc != constant->relocs.end() && reloc->offset < start + extent.size) {
    const Global& target = function.module[reloc->symbol];
    const bool is_address = reloc->offset == start && reloc->bytes == extent.size && !reloc->minus &&
                            !reloc->may_use_stub && target.kind != Global::Kind::Label &&
                            type == Type::pointer(target.address_space);
    return is_address ? LoadedConstant{function.address_of(reloc->symbol), reloc->addend} : LoadedConstant();
  }
  u64 value = 0;
  for (u64 i = 0; i < extent.size; ++i) {
    const u64 at = start + (function.module.layout.big_endian ? i : extent.size - 1 - i);
    value = value << 8 | (at < constant->bytes.size() ? constant->bytes[at] : 0);
  }
  return {function.constant(type, static_cast<i64>(value))};
}

ConstantBytes constant_bytes_from(const Function& function, NodeId address) {
  const Extent extent = extent_of(function, address, 1);
  const Initializer* constant = constant_at(function, extent);
  if (constant == nullptr || !constant->relocs.empty()) return {};
  const std::span<const u8> stored = constant->bytes;
  const u64 size = function.module.alloc_size(function.module[function[extent.base].symbol().id].type);
  return {stored.subspan(std::min<u64>(extent.offset, stored.size())), size - extent.offset};
}

}  // namespace tessera::optimise
