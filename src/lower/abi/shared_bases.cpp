#include "lower/abi/shared_bases.h"

#include <algorithm>

#include "lower/abi/addresses.h"

namespace tessera {

void SharedBases::make(const Graph& source) {
  const Policy& policy = lowering_.info.policy;
  if (policy.neighbours.empty()) return;
  Vec<u64> used(lowering_.arena);  // the anchor, above the variable
  for (const Node& node : source.nodes)
    if (node.op == Op::Address)
      if (const SymbolId anchor = policy.neighbours[node.symbol().id.index].anchor)
        used.push_back(u64{anchor.index} << 32 | node.symbol().id.index);
  std::ranges::sort(used);
  used.resize(std::unique(used.begin(), used.end()) - used.begin());
  for (size_t first = 0, end = 0; first < used.size(); first = end) {
    const SymbolId anchor(used[first] >> 32);
    while (end < used.size() && used[end] >> 32 == anchor.index) ++end;
    if (end - first >= policy.cpu.least_neighbours)
      bases_.push_back(
          {anchor, lowering_.unary(lowering_.target[Service::SharedBase].op, bare_symbol(lowering_, anchor))});
  }
}

NodeId SharedBases::address(SymbolRef symbol) {
  if (bases_.empty()) return lower_address(lowering_, symbol);
  const Neighbour& place = lowering_.info.policy.neighbours[symbol.id.index];
  const Base* base = std::ranges::lower_bound(bases_, place.anchor, {}, &Base::anchor);
  if (base == bases_.end() || base->anchor != place.anchor) return lower_address(lowering_, symbol);
  return lowering_.offset(base->node, i64{place.offset} + symbol.offset);
}

}  // namespace tessera
