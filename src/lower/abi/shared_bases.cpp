#include "lower/abi/shared_bases.h"

#include <algorithm>

#include "lower/abi/addresses.h"

namespace tessera {
namespace {

constexpr u64 kNumbered = u64{1} << 32;
constexpr u64 kDeviceBytes = 128, kLeastDevice = 1 << 16;

}  // namespace

std::optional<SharedBases::Place> SharedBases::place_of(const Node& node) const {
  if (node.op == Op::Const && node.type == Type::pointer()) {
    const u64 address = static_cast<u32>(node.imm);
    if (address < kLeastDevice || (lowering_.target.pointer.bits() > 32 && address != static_cast<u64>(node.imm)))
      return std::nullopt;
    return Place{kNumbered | (address & -kDeviceBytes), static_cast<i64>(address % kDeviceBytes)};
  }
  if (node.op != Op::Address) return std::nullopt;
  const SymbolRef symbol = node.symbol();
  const Global& global = lowering_.module[symbol.id];
  if (global.kind != Global::Kind::Variable || global.tls != TlsModel::None) return std::nullopt;
  const Neighbour& neighbour = lowering_.info.policy.neighbours[symbol.id.index];
  return Place{(neighbour.anchor ? neighbour.anchor : symbol.id).index, i64{neighbour.offset} + symbol.offset};
}

void SharedBases::make(const Graph& source, const Table<NodeId, u32>& uses) {
  if (lowering_.info.policy.neighbours.empty()) return;
  struct Mention {
    u64 key;
    u32 uses;
  };
  Vec<Mention> mentions(lowering_.arena);
  for (NodeId id(0); id.index < source.nodes.size(); ++id.index)
    if (const std::optional<Place> place = uses[id] != 0 ? place_of(source[id]) : std::nullopt)
      mentions.push_back({place->key, uses[id]});
  std::ranges::sort(mentions, {}, &Mention::key);
  const u32 least = lowering_.info.policy.cpu.least_neighbours;
  for (size_t first = 0, end = 0; first < mentions.size(); first = end) {
    const u64 key = mentions[first].key;
    u32 total = 0;
    for (; end < mentions.size() && mentions[end].key == key; ++end) total += mentions[end].uses;
    if (end - first < least && total <= least) continue;
    const Type pointer = lowering_.target.pointer;
    const NodeId start = key >= kNumbered ? lowering_.constant(pointer, sign_extend(key - kNumbered, pointer.bits()))
                                          : lower_address(lowering_, {SymbolId(key)});
    bases_.push_back({key, lowering_.unary(lowering_.target[Service::SharedBase].op, start)});
  }
}

NodeId SharedBases::from_base(const Node& node) {
  const std::optional<Place> place = place_of(node);
  const Base* base = place ? std::ranges::lower_bound(bases_, place->key, {}, &Base::key) : bases_.end();
  return base != bases_.end() && base->key == place->key ? lowering_.offset(base->node, place->offset) : NodeId();
}

}  // namespace tessera
