// Lowering's constants and its pool.
#include <algorithm>
#include <functional>
#include <utility>

#include "lower/hooks.h"

namespace tessera {
namespace {

constexpr u32 kMostPoolAlign = 64;

unsigned word_count(Type type) { return (type.bits() + 63) / 64; }

SymbolId& pool_entry(const FunctionInfo& info, std::span<SymbolId> pool, std::span<const u8> bytes) {
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const size_t mask = pool.size() - 1;
  size_t at = std::hash<std::string_view>()(text) & mask;
  while (pool[at] && !std::ranges::equal(info.local(pool[at]).bytes, bytes)) at = (at + 1) & mask;
  return pool[at];
}

u32 pool_align(std::span<const u8> bytes) { return std::min<u32>(std::bit_ceil(bytes.size()), kMostPoolAlign); }

}  // namespace

NodeId Lowering::constant(Type type, i64 value) {
  if (type.is_vector()) return make(Op::Splat, type, {constant(type.element(), value)});
  if (type.bits() <= 64)
    return accept({.op = Op::Const, .flags = kIsFloating, .type = type, .imm = sign_extend(value, type.bits())});
  const std::span<u64> words = arena.array<u64>(word_count(type), value >> 63);
  words[0] = value;
  return wide_constant(type, words);
}

NodeId Lowering::wide_constant(Type type, std::span<const u64> words) {
  if (type.is_vector()) return make(Op::Splat, type, {wide_constant(type.element(), words)});
  const unsigned count = word_count(type);
  if (count == 1) return constant(type, words.empty() ? 0 : static_cast<i64>(words[0]));
  const std::span<NodeId> args = arena.array<NodeId>(count);
  for (unsigned i = 0; i < count; ++i)
    args[i] = constant(kI64, i < words.size() ? sign_extend(words[i], type.bits() - 64 * i) : 0);
  return make(Op::WideConst, type, args);
}

NodeId Lowering::zero(Type type) {
  if (!type.is_composite()) return constant(lowered_type(type), 0);
  const CompositeType& composite = module.composite(type);
  const std::span<NodeId> members = arena.array<NodeId>(composite.count);
  for (size_t i = 0; i < members.size(); ++i)
    members[i] = i > 0 && composite.member(i) == composite.member(i - 1) ? members[i - 1] : zero(composite.member(i));
  return append(Op::Parts, type, members);
}

NodeId Lowering::pool_address(std::span<const u8> bytes, u32 align) {
  if (pool_count_ >= pool_.size() / 2) {
    for (const SymbolId id : std::exchange(pool_, arena.array<SymbolId>(std::max<size_t>(16, 4 * pool_.size()))))
      if (id) pool_entry(info, pool_, info.local(id).bytes) = id;
  }
  SymbolId& symbol = pool_entry(info, pool_, bytes);
  if (!symbol) {
    symbol = info.add_local({.kind = LocalSymbol::Kind::Constant, .bytes = arena.copy(bytes)});
    ++pool_count_;
  }
  info.local(symbol).align = std::max(info.local(symbol).align, align);
  const NodeId address = make(Op::Address, target.pointer, {}, SymbolRef{symbol}.imm());
  const AddressHooks& hooks = target.lowering->addresses;
  const bool is_like_global = hooks.facts.reaches_pool_as_global || has_own_addresses(info.options.code_model);
  return is_like_global ? hooks.near_address(*this, address) : address;
}

Node Lowering::pool_load(Type type, std::span<const u8> bytes) {
  Access access = Access::aligned(pool_align(bytes));
  access.invariant = true;
  const NodeId address = pool_address(bytes, access.align());
  return {.op = Op::Load, .count = 1, .flags = kIsFloating, .type = type, .arg = {address}, .imm = access.imm()};
}

NodeId Lowering::load_constant(Type type, std::span<const u8> bytes) {
  const Node node = pool_load(type, bytes);
  return is_legal(type) ? accept(node) : load(type, node.arg[0], node.access());
}

void Lowering::finish() {
  for (const NodeId id : float_constants_) {
    const Node node = graph_[id];
    if (!is_legal(node.type) || supports(node.op, node.type, node.op == Op::Const ? kVoid : kI64)) continue;
    u8 storage[16] = {};
    const std::span<u8> bytes(storage, node.type.store_bytes());
    for (size_t i = 0; i < bytes.size(); ++i) {
      const u64 word = node.op == Op::Const ? node.imm : graph_[node.arg[i / 8]].imm;
      bytes[target.big_endian ? bytes.size() - 1 - i : i] = word >> (i % 8 * 8);
    }
    if (node.op == Op::Const && (node.imm & target.lowering->facts.pooled_float_bits) == 0) continue;
    const Node load = pool_load(node.type, {storage, std::bit_ceil(bytes.size())});
    graph_[id] = load;
  }
}

}  // namespace tessera
