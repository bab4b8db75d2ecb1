#include "machine/tiles.h"

#include <algorithm>
#include <utility>

#include "machine/target.h"

namespace tessera {
namespace {

class TileFinder {
 public:
  explicit TileFinder(const MachineFunction& function)
      : function_(function),
        trail_(*function.info.debug),
        graph_(trail_.lowered),
        value_readers_(function.info.arena, function.vregs.size()),
        slot_readers_(function.info.arena, function.info.slots.size()),
        visitors_(function.info.arena, graph_.nodes.size()) {}

  Vec<Tile> run() {
    Vec<Tile> tiles(function_.info.arena);
    for (const BlockId id : function_.order) {
      const Vec<Inst>& insts = function_.blocks[id].insts;
      for (const Inst *first = insts.begin(), *end = first; first != insts.end(); first = end) {
        const NodeId root = trail_.reasons[first->origin].user;
        end = std::find_if(first, insts.end(),
                           [&](const Inst& each) { return trail_.reasons[each.origin].user != root; });
        if (root) tiles.push_back({root, id, {first, end}, covered_by(root, {first, end})});
      }
    }
    return tiles;
  }

 private:
  // Returns whether any of the root's instructions loads.
  bool note_inputs(NodeId root, std::span<const Inst> insts) {
    bool loads = false;
    for (const Inst& inst : insts) {
      if (trail_.reasons[inst.origin].root != root) continue;
      loads |= function_.info.target[inst].is(InstInfo::kLoads);
      for (const Operand& operand : inst.operands()) {
        if (operand.is_virtual() && !operand.is_def()) value_readers_[operand.vreg()] = root;
        if (operand.kind == Operand::Kind::Slot) slot_readers_[SlotId(operand.index)] = root;
      }
    }
    return loads;
  }

  bool is_input(NodeId id, NodeId root) const {
    if (const VReg value = trail_.values[id]) return value_readers_[value] == root;
    const SlotId slot = trail_.values_in_slots[id];
    return slot && slot_readers_[slot] == root;
  }

  Nodes covered_by(NodeId root, std::span<const Inst> insts) {
    const bool loads = note_inputs(root, insts);
    Vec<NodeId> found(function_.info.arena, {root});
    for (u32 next = 0; next < found.size(); ++next) {
      for (const NodeId id : graph_.args(found[next])) {
        const Node& node = graph_[id];
        const bool can_fold = node.has(kIsPinned) ? loads && node.has(kReadsMemory) : !node.has(kIsFloating);
        if (can_fold && !is_input(id, root) && std::exchange(visitors_[id], root) != root) found.push_back(id);
      }
    }
    return found.slice(1, found.size() - 1);
  }

  const MachineFunction& function_;
  const DebugTrail& trail_;
  const Graph& graph_;
  // The latest root that has read or reached each.
  Table<VReg, NodeId> value_readers_;
  Table<SlotId, NodeId> slot_readers_;
  Table<NodeId, NodeId> visitors_;
};

}  // namespace

Vec<Tile> find_tiles(const MachineFunction& function) { return TileFinder(function).run(); }

}  // namespace tessera
