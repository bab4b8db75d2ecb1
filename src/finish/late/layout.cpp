#include "finish/late/layout.h"

#include <algorithm>
#include <utility>

#include "finish/emit/emit_hooks.h"
#include "finish/finish.h"

namespace tessera {
namespace {

// Padding runs when a loop is entered from above, so the jump back must be this much more frequent.
constexpr float kLeastAlignedTrips = 4;
constexpr u32 kLongestAlignedLoop = 32;  // in instructions: for a longer one, one more fetch does not matter

Operand* edge_operand(const Inst& inst) {
  for (Operand& operand : inst.operands())
    if (operand.kind == Operand::Kind::Edge) return &operand;
  return nullptr;
}

void align_loops(MachineFunction& function, u8 log2) {
  struct Arrivals {
    bool is_behind = false;
    u32 start = 0;  // in instructions, where a call counts as many
    float from_above = 0;
    float from_below = 0;
  };
  Table<BlockId, Arrivals> arrivals(function.info.arena, function.blocks.size());
  for (u32 i = 0, distance = 0; i < function.order.size(); ++i) {
    const BlockId id = function.order[i];
    arrivals[id].is_behind = true;
    arrivals[id].start = distance;
    if (function.blocks[id].loop_depth != 0)
      for (const Inst& inst : function.blocks[id].insts) distance += inst.site != 0 ? kLongestAlignedLoop : 1;
    const BlockEnd end(function, id);
    for (const MachineEdge* edge : {end.jump, end.branch}) {
      if (edge == nullptr) continue;
      if (arrivals[edge->to].is_behind && distance - arrivals[edge->to].start < kLongestAlignedLoop)
        arrivals[edge->to].from_below += edge->frequency;
      if (i + 1 < function.order.size() && edge->to == function.order[i + 1])
        arrivals[edge->to].from_above += edge->frequency;
    }
  }
  for (const BlockId id : function.order) {
    MachineBlock& block = function.blocks[id];
    const float least = std::max({1.0F, block.frequency / 2, kLeastAlignedTrips * arrivals[id].from_above});
    if (block.loop_depth != 0 && arrivals[id].from_below >= least) block.align_log2 = log2;
  }
}

// On request, whatever it costs: each block that a later one jumps back to.
void align_all_loops(MachineFunction& function, u8 log2) {
  const std::span<bool> is_behind = function.info.arena.array<bool>(function.blocks.size());
  for (const BlockId id : function.order) {
    is_behind[id.index] = true;
    for (const MachineEdge& edge : function.blocks[id].edges) {
      MachineBlock& start = function.blocks[edge.to];
      const bool is_loop = !function.info.optimise || start.loop_depth != 0;
      if (is_behind[edge.to.index] && is_loop) start.align_log2 = log2;
    }
  }
}

// With both a branch and a jump left, the branch takes the more frequent way.
void fall_through(MachineFunction& function, BlockId id, BlockId next) {
  BlockEnd end(function, id);
  if (end.jump == nullptr) return;
  Vec<Inst>& insts = function.blocks[id].insts;
  if (end.jump->to != next && end.branch != nullptr &&
      (end.branch->to == next || end.jump->frequency > end.branch->frequency)) {
    Inst& branch = insts[insts.size() - 2];
    if (function.info.target.machine->invert_branch(branch)) {
      std::swap(edge_operand(branch)->index, insts.back()[0].index);
      end.jump = end.branch;
    }
  }
  // An empty block stands for `unreachable`.
  const MachineBlock& after = function.blocks[end.jump->to];
  if (end.jump->to == next || (after.insts.empty() && after.edges.empty() && function.info.optimise)) insts.pop_back();
}

}  // namespace

BlockEnd::BlockEnd(const MachineFunction& function, BlockId id) {
  const MachineBlock& block = function.blocks[id];
  if (block.insts.empty() || block.insts.back().opcode != kJump) return;
  jump = &block.edges[block.insts.back()[0].index];
  if (block.insts.size() == 1) return;
  const Inst& before = block.insts[block.insts.size() - 2];
  if (before.opcode != kInlineAsm && function.info.target[before].is(InstInfo::kConditional))
    branch = &block.edges[edge_operand(before)->index];
}

void lay_out_blocks(MachineFunction& function) {
  if (function.order.size() == 1) return;
  const u32 asked = function.info.notes().loop_align;
  if (function.info.optimise) {
    thread_jumps(function);
    if (merge_tails(function)) thread_jumps(function);
    order_blocks(function);
    duplicate_tails(function);
    const u8 log2 = function.info.target.emit->facts.loop_align_log2;
    if (log2 != 0 && asked == 0 && !function.info.opt_size) align_loops(function, log2);
  }
  if (asked > 1) align_all_loops(function, std::countr_zero(asked));
  for (u32 i = 0; i < function.order.size(); ++i)
    fall_through(function, function.order[i], i + 1 < function.order.size() ? function.order[i + 1] : BlockId());
}

}  // namespace tessera
