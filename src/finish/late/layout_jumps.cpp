// The ways to be rid of a jump other than by the order of the blocks.
#include <algorithm>
#include <utility>

#include "finish/late/layout.h"

namespace tessera {
namespace {

// The most instructions to copy, by how the block ends. Each copy of an indirect jump is predicted on its own.
constexpr u32 kMostForDispatch = 14;
constexpr u32 kMostForReturn = 3;
constexpr u32 kMostForBranch = 4, kMostForHotBranch = 6;  // the final jump is one of them
constexpr float kLeastBranchCopyFrequency = 1, kHotCopyFrequency = 4;

void drop_deleted(Vec<Inst>& insts) {
  insts.resize(std::remove_if(insts.begin(), insts.end(), [](const Inst& inst) { return inst.opcode == kNop; }) -
               insts.begin());
}

class Threader {
 public:
  explicit Threader(MachineFunction& function)
      : function_(function), leads_to_(function.info.arena, function.blocks.size()), path_(function.info.arena) {}

  void run() {
    for (const BlockId id : function_.order) drop_deleted(function_.blocks[id].insts);
    for (const BlockId id : function_.order) {
      for (MachineEdge& edge : function_.blocks[id].edges) edge.to = destination(edge.to);
      drop_needless_branches(id);
    }
    // Merging may have left a block that no edge leads to.
    const auto is_bypassed = [&](BlockId id) { return leads_to_[id] != id && !function_.blocks[id].address_taken; };
    Vec<BlockId>& order = function_.order;
    order.resize(std::remove_if(order.begin() + 1, order.end(), is_bypassed) - order.begin());
  }

 private:
  // A cycle of jumps ends at the block where it closes.
  BlockId destination(BlockId id) {
    while (!leads_to_[id]) {
      leads_to_[id] = id;
      const MachineBlock& block = function_.blocks[id];
      if (block.insts.size() != 1 || block.insts[0].opcode != kJump || block.address_taken) break;
      path_.push_back(id);
      id = block.edges[block.insts[0][0].index].to;
    }
    const BlockId end = leads_to_[id];
    while (!path_.empty()) leads_to_[path_.pop_back()] = end;
    return end;
  }

  // An empty block stands for `unreachable`.
  void drop_needless_branches(BlockId id) {
    Vec<Inst>& insts = function_.blocks[id].insts;
    for (BlockEnd end(function_, id); end.branch != nullptr; end = BlockEnd(function_, id)) {
      if (function_.blocks[end.jump->to].insts.empty() && function_.blocks[id].edges.size() == 2 &&
          (insts.size() == 2 || !function_.info.target[insts[insts.size() - 3]].is(InstInfo::kConditional)))
        end.jump->to = end.branch->to;
      if (end.branch->to != end.jump->to && !function_.blocks[end.branch->to].insts.empty()) return;
      end.jump->frequency = std::min(end.jump->frequency + end.branch->frequency, function_.blocks[id].frequency);
      const Inst jump = insts.pop_back();
      insts.back() = jump;
    }
  }

  MachineFunction& function_;
  Table<BlockId, BlockId> leads_to_;
  Vec<BlockId> path_;
};

bool has_at_most(const MachineFunction& function, const MachineBlock& block, u32 most) {
  // An interpreter's dispatch may well have a call, which the optimiser has taken from the ends of its cases.
  const bool is_threaded = is_computed_goto(function, block);
  u32 count = 0;
  for (const Inst& inst : block.insts) {
    const bool is_call = inst.site != 0 && !function.info.target[inst].is(InstInfo::kLeaves);
    if (is_call && (!is_threaded || function.info.sites[inst.site - 1].returns_twice)) return false;
    if (inst.opcode == kInlineAsm || (inst.opcode != kUnwind && ++count > most)) return false;
  }
  return true;
}

bool is_worth_copying(const MachineFunction& function, const MachineEdge& edge) {
  const MachineBlock& block = function.blocks[edge.to];
  if (block.insts.empty() || (function.info.opt_size && !is_computed_goto(function, block))) return false;
  const BlockEnd end(function, edge.to);
  if (end.jump != nullptr)
    return edge.frequency >= kLeastBranchCopyFrequency &&
           has_at_most(function, block, edge.frequency >= kHotCopyFrequency ? kMostForHotBranch : kMostForBranch);
  const InstInfo& last = function.info.target[block.insts.back()];
  const bool has_own_table =
      function.info.policy.cpu.has_tables_in_code && !block.edges.empty() &&
      std::ranges::count(block.insts.back().operands(), Operand::Kind::Symbol, &Operand::kind) != 0;
  if (has_own_table) return false;
  return last.is(InstInfo::kTerminator) &&
         has_at_most(function, block, last.is(InstInfo::kLeaves) ? kMostForReturn : kMostForDispatch);
}

bool is_dispatch(const MachineBlock& block) { return block.edges.size() > 1 && block.insts.back().opcode != kJump; }

void copy_tail(MachineFunction& function, MachineBlock& block) {
  Arena& arena = function.info.arena;
  const MachineEdge jump = block.edges[0];
  const MachineBlock& tail = function.blocks[jump.to];
  block.insts.pop_back();
  if (DebugTrail* debug = function.info.debug) {
    u32& note = block.insts.empty() ? block.note : block.insts.back().note;
    note = debug->join(note, tail.note);
  }
  for (Inst inst : tail.insts) {
    inst.data = arena.copy<Operand>(inst.operands()).data();
    block.insts.push_back(inst);
  }
  // An indirect jump's edges are many, and nothing changes them from here on.
  block.edges = tail.edges;
  if (tail.insts.back().opcode != kJump) return;
  block.edges = arena.copy<MachineEdge>(tail.edges);
  const float share = std::min(1.0F, jump.frequency / tail.frequency);
  for (MachineEdge& edge : block.edges) edge.frequency *= share;
}

// The copies of an indirect jump share their edges, and its table is found by the block that first had it.
void drop_unreached(MachineFunction& function) {
  const std::span<bool> is_reached = function.info.arena.array<bool>(function.blocks.size());
  const MachineEdge* last_seen = nullptr;
  is_reached[function.order[0].index] = true;
  for (const BlockId id : function.order) {
    const std::span<const MachineEdge> edges = function.blocks[id].edges;
    if (edges.size() > 2 && std::exchange(last_seen, edges.data()) == edges.data()) continue;
    for (const MachineEdge& edge : edges) is_reached[edge.to.index] = true;
  }
  const auto is_unreached = [&](BlockId id) { return !is_reached[id.index] && !function.blocks[id].address_taken; };
  Vec<BlockId>& order = function.order;
  order.resize(std::remove_if(order.begin(), order.end(), is_unreached) - order.begin());
}

}  // namespace

bool is_computed_goto(const MachineFunction& function, const MachineBlock& block) {
  return block.edges.size() > 2 && function.blocks[block.edges[0].to].address_taken;
}

void thread_jumps(MachineFunction& function) { Threader(function).run(); }

// A block that falls into an indirect jump takes a copy too, and first, so that it can be copied in its turn.
void duplicate_tails(MachineFunction& function) {
  bool has_copied = false;
  for (const bool of_next : {true, false}) {
    for (u32 i = function.order.size(); i-- > 0;) {
      const BlockId id = function.order[i];
      MachineBlock& block = function.blocks[id];
      if (block.edges.size() != 1 || block.insts.back().opcode != kJump || block.edges[0].to == id) continue;
      const MachineEdge& jump = block.edges[0];
      const bool is_next = i + 1 < function.order.size() && jump.to == function.order[i + 1];
      if (is_next != of_next || (is_next && !is_dispatch(function.blocks[jump.to]))) continue;
      if (!is_worth_copying(function, jump)) continue;
      copy_tail(function, block);
      has_copied = true;
    }
  }
  if (has_copied) drop_unreached(function);
}

}  // namespace tessera
