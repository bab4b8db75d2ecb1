#include "check/accesses.h"

#include <algorithm>
#include <optional>

#include "machine/target.h"
#include "machine/verify.h"
#include "support/error.h"

namespace tessera::check {
namespace {

bool is_terminator(const Node& node) { return node.op >= Op::Jump && node.op <= Op::Unreachable; }
bool is_invariant(const Node& node) { return node.op == Op::Load && node.access().invariant; }

// The bytes of a Load or a Store.
struct Extent {
  Op kind;   // Slot, Address, or else Undef
  u32 base;  // a slot, a symbol or a node
  u64 offset;
  u64 bytes;

  bool shares_base(const Extent& other) const { return kind == other.kind && base == other.base; }
  bool overlaps(const Extent& other) const {
    return shares_base(other) && (offset - other.offset < other.bytes || other.offset - offset < bytes);
  }
  bool avoids(const Extent& other) const {
    return shares_base(other) ? !overlaps(other) : kind != Op::Undef && other.kind != Op::Undef;
  }
};

std::optional<Extent> extent_of(const Graph& graph, const Node& access) {
  if (access.op != Op::Load && access.op != Op::Store) return std::nullopt;
  const u64 bytes = (access.op == Op::Load ? access.type : graph[access.arg[0]].type).store_bytes();
  u64 offset = 0;
  for (NodeId id = access.arg[access.count - 1];; id = graph[id].arg[0]) {
    const Node& node = graph[id];
    if (node.op == Op::Slot || node.op == Op::Address)
      return Extent{node.op, node.slot().id.index, offset + node.slot().offset, bytes};
    if (node.op == Op::Freeze) continue;
    const bool adds = node.op == Op::Add || (node.op == Op::Or && node.has(kNoUnsignedWrap));
    if (!adds || graph[node.arg[1]].op != Op::Const) return Extent{Op::Undef, id.index, offset, bytes};
    offset += graph[node.arg[1]].imm;
  }
}

}  // namespace

AccessOrder::AccessOrder(const Graph& lowered)
    : graph_(lowered),
      homes_(lowered.arena, lowered.nodes.size()),
      blocks_(lowered.arena, lowered.blocks.size()),
      accesses_(lowered.arena) {
  for (NodeId id(0); id.index < graph_.nodes.size(); ++id.index) {
    const Node& node = graph_[id];
    if (!node.has(kIsPinned) || is_terminator(node)) continue;
    u32& effects = blocks_[node.block].effects;
    homes_[id] = {id, node.block, node.has(kHasEffect) ? 2 * effects++ + 1 : 2 * effects};
  }
}

void AccessOrder::count_entrances(const MachineFunction& function) {
  for (const BlockId id : function.order) {
    if (id.index >= graph_.blocks.size()) continue;
    for (const Edge& edge : graph_[id].edges) {
      ++blocks_[edge.to].entrances;
      blocks_[edge.to].predecessor = id;
    }
  }
}

// An invariant load may be repeated anywhere, so nothing may write what it reads. A tail call does write arguments.
void AccessOrder::check_invariant_loads(const MachineFunction& function) const {
  Vec<Extent> loads(graph_.arena), stores(graph_.arena);
  for (const NodeId id : graph_.schedule) {
    const Node& node = graph_[id];
    if (node.op != Op::Store && !is_invariant(node)) continue;
    const Extent extent = *extent_of(graph_, node);
    if (extent.kind == Op::Slot && function.info.slots[SlotId(extent.base)].kind == FrameSlot::Kind::Incoming)
      (node.op == Op::Store ? stores : loads).push_back(extent);
  }
  for (const Extent& store : stores)
    if (std::ranges::any_of(loads, [&](const Extent& load) { return load.overlaps(store); }))
      fail("internal error: the stack argument at {} is overwritten, but may be loaded again", store.offset);
}

// Whether every path from the load to that point is free of effects.
bool AccessOrder::is_valid_at(NodeId load, BlockId block, u32 time) const {
  const Timed& home = homes_[load];
  while (block != home.block) {
    if (time != 0 || blocks_[block].entrances != 1) return false;
    block = blocks_[block].predecessor;
    time = 2 * blocks_[block].effects;
  }
  return time == home.time;
}

// Loads count at the tile's first instruction that loads, and its effect at the last that could have one.
void AccessOrder::learn_tile(const MachineFunction& function, const Tile& tile, u32 time) {
  const Target& target = function.info.target;
  const Inst *loading = nullptr, *acting = nullptr;
  for (const Inst& inst : tile.insts) {
    if (function.info.debug->reasons[inst.origin].root != tile.root) continue;
    if (loading == nullptr && target[inst].is(InstInfo::kLoads)) loading = &inst;
    if (target[inst].is(InstInfo::kLoads | InstInfo::kStores | InstInfo::kSideEffect)) acting = &inst;
  }
  const auto add_load = [&](NodeId id) {
    if (loading == nullptr || !graph_[id].has(kReadsMemory)) return;
    const bool is_argument = is_invariant(graph_[id]) && graph_[graph_[id].arg[0]].op == Op::Slot;
    require(is_argument || is_valid_at(id, tile.block, time), function, *loading, "a load has moved across an effect");
    if (!is_invariant(graph_[id])) accesses_[loading->origin].push_back({id, tile.block, time});
  };
  for (const NodeId id : tile.covered) add_load(id);
  if (!graph_[tile.root].has(kHasEffect)) return add_load(tile.root);
  if (acting == nullptr || is_terminator(graph_[tile.root])) return;
  const Timed& home = homes_[tile.root];
  require(home.block == tile.block && home.time == time + 1, function, *acting, "an effect has moved across another");
  const bool is_barrier = target[*acting].is(InstInfo::kSideEffect) || (acting->flags & Inst::kOrdered) != 0;
  accesses_[acting->origin].push_back({tile.root, tile.block, home.time, is_barrier});
}

void AccessOrder::learn(const MachineFunction& function) {
  count_entrances(function);
  check_invariant_loads(function);
  Table<NodeId, u32> times(graph_.arena, graph_.nodes.size());  // just before each node, as it is placed
  Table<BlockId, u32> clocks(graph_.arena, graph_.blocks.size());
  for (const NodeId id : graph_.schedule) {
    times[id] = clocks[graph_[id].block];
    clocks[graph_[id].block] += graph_[id].has(kHasEffect) ? 2 : 0;
  }
  accesses_.resize(function.info.debug->reasons.size(), Vec<Timed>(graph_.arena));
  for (const Tile& tile : find_tiles(function)) learn_tile(function, tile, times[tile.root]);
}

bool AccessOrder::may_exchange(const Timed& a, const Timed& b, Leeway leeway) const {
  if (a.time % 2 == 0 && b.time % 2 == 0) return true;
  if (leeway == Leeway::None || a.is_barrier || b.is_barrier) return false;
  const std::optional<Extent> first = extent_of(graph_, graph_[a.node]), second = extent_of(graph_, graph_[b.node]);
  return !first || !second || first->avoids(*second);  // the graph does not say which bytes a target's own touch
}

void AccessOrder::check(const MachineFunction& function, Leeway leeway) const {
  Vec<Timed> made(graph_.arena);
  Vec<u32> latest(graph_.arena);  // the greatest time in `made` up to each
  for (const BlockId id : function.order) {
    made.clear();
    latest.clear();
    for (const Inst& inst : function.blocks[id].insts) {
      const u32 earlier = made.size();
      function.info.debug->each_reason(inst.origin, [&](u32 reason) { made.append(accesses_[reason]); });
      for (const Timed& access : made.slice(earlier, made.size() - earlier)) {
        require(access.block == id || leeway == Leeway::Frame, function, inst, "an access has left its block");
        for (u32 i = earlier; i-- > 0 && latest[i] > access.time;)
          require(made[i].time <= access.time || may_exchange(made[i], access, leeway), function, inst,
                  "an access has moved across an effect");
        latest.push_back(std::max(access.time, latest.empty() ? 0 : latest.back()));
      }
    }
  }
}

}  // namespace tessera::check
