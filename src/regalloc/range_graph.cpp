#include "regalloc/range_graph.h"

#include <algorithm>
#include <array>

#include "regalloc/fold.h"

namespace tessera::regalloc {
namespace {

// What a register saves, in instructions, over an operand in memory and over a move to or from memory.
constexpr float kFoldedSaving = 0.4F;
constexpr float kMoveSaving = 0.25F;
constexpr size_t kLanesAtOnce = 16;

// Stores can all be made where the values are defined. If that is rare, leaving a register costs nothing.
float store_share(const Web& web) {
  if (web.remat != nullptr) return 0;
  float writes = 0;
  float reads = 1;
  for (const Use& use : web.uses()) (use.is(Use::kWrites) ? writes : reads) += use.cost;
  const float share = 2 * writes / reads;
  return share < 0.25F ? 0 : std::min(share, 1.0F);
}

}  // namespace

void RangeGraph::build(const Range& range, std::span<const Choice> choices, u32 reach) {
  if (exits_.empty()) exits_ = state_.arena.array<Exit>(state_.blocks.size());
  cut.clear();
  nodes.clear();
  pulls.clear();
  entries_.clear();
  has_loop = false;
  ++stamp_;
  next_use_ = 0;
  uses_ = range.uses;
  web_ = range.web;
  store_share_ = static_cast<Cost>(store_share(state_.webs[web_]) * kWhole);
  for (const Segment& segment : range.segments) {
    const Block* block = &state_.block_at(segment.from);
    for (Position from = segment.from; from < segment.to; from = block->end, ++block) {
      const Position next = next_use_ == uses_.size() ? kNone : uses_[next_use_].at;
      const bool unused = next >= block->end;
      if (unused && next - block->end > reach) continue;
      if (unused && from == block->start && segment.to >= block->end)
        add_passage(segment.value, *block);
      else
        add_part(segment.value, from, std::min(segment.to, block->end), *block);
    }
  }
  link_entries();
  for (size_t first = 0; first < choices.size(); first += kLanesAtOnce)
    find_free(choices.subspan(first, std::min(kLanesAtOnce, choices.size() - first)), first);
}

// Of a register with several units, the first stands for all.
void RangeGraph::find_free(std::span<const Choice> choices, unsigned first_bit) {
  constexpr u32 kBits = 32;
  static constexpr auto kLaneBits = [] {
    std::array<u32, kLanesAtOnce> bits{};
    for (size_t lane = 0; lane < bits.size(); ++lane) bits[lane] = 1U << lane;
    return bits;
  }();
  std::array<const u64*, kLanesAtOnce> rows;
  for (size_t lane = 0; lane < kLanesAtOnce; ++lane)
    rows[lane] = state_.occupancy.busy_row(choices[std::min(lane, choices.size() - 1)].first_unit);
  std::array<u32, kLanesAtOnce> window{};
  u32 loaded = kNone;
  for (Node& node : nodes) {
    u32 free = low_bits(choices.size());
    for (Position at = node.from; at < node.to && free != 0; at = (at / kBits + 1) * kBits) {
      if (at / kBits != loaded) {
        loaded = at / kBits;
        for (size_t lane = 0; lane < kLanesAtOnce; ++lane) window[lane] = rows[lane][loaded / 2] >> loaded % 2 * kBits;
      }
      const u32 mask = low_bits(node.to - loaded * kBits) & ~u32{0} << at % kBits;
      u32 idle = 0;
#pragma GCC unroll 1
      for (size_t lane = 0; lane < kLanesAtOnce; ++lane) idle |= kLaneBits[lane] & -u32{(window[lane] & mask) == 0};
      free &= idle;
    }
    node.free |= free << first_bit;
  }
}

// A block that the value only passes through.
void RangeGraph::add_passage(VReg value, const Block& block) {
  const u32 node = cut.add_node();
  nodes.push_back({0, block.start, block.end, value, next_use_});
  exits_[&block - state_.blocks.data()] = {stamp_, node};
  entries_.push_back(node);
}

void RangeGraph::add_node(Position to, VReg value, Cost link) {
  if (to <= cursor_) return;
  const u32 node = cut.add_node();
  if (linked_) cut.link(node - 1, node, store_cost(link), link);
  nodes.push_back({0, cursor_, to, value, next_use_});
  cursor_ = to;
  linked_ = true;
}

// Joins and forks get nodes of their own, so that one reload or store can serve all their edges.
void RangeGraph::add_part(VReg id, Position from, Position to, const Block& block) {
  const Value& value = state_.values[id];
  const u32 first = nodes.size();
  const bool is_tied = from == value.def && value.origin == Value::Origin::Tied;
  const bool continues = is_tied && first != 0 && nodes.back().to == from && nodes.back().value.index == value.source;
  linked_ = continues;
  cursor_ = from;
  while (next_use_ < uses_.size() && uses_[next_use_].at < from) ++next_use_;
  while (next_use_ < uses_.size() && uses_[next_use_].at == from && !uses_[next_use_].is(Use::kOperand) && is_gap(from))
    add_pulls(uses_[next_use_++], first);
  if (from == block.start && block.in.size() > 1) add_node(from + 2, id, block.cost);
  while (next_use_ < uses_.size() && uses_[next_use_].at < to) {
    const Use& use = uses_[next_use_];
    if (use.is(Use::kOperand)) add_node(use.at, id, block.cost);
    if (!use.is(Use::kOperand) && use.at + 1 == block.end) add_node(block.end - 2, id, block.cost);
    add_node(use.end(), id, block.cost);
    nodes.back().uses_end = ++next_use_;
    add_pulls(use, nodes.size() - 1);
  }
  if (to == block.end && block.out.size() > 1) add_node(to - 2, id, block.cost);
  add_node(to, id, block.cost);

  if (to == block.end) exits_[&block - state_.blocks.data()] = {stamp_, nodes.size() - 1};
  const VReg source(value.source);
  const bool reloads = is_tied && !continues && state_.values[source].web == web_ && !state_.is_fresh(source, from);
  if (from == block.start)
    entries_.push_back(first);
  else if (from != value.def || state_.webs[web_].remat != nullptr || reloads)
    nodes[first].entering = block.cost;
}

void RangeGraph::add_pulls(const Use& use, u32 node) {
  const float share = static_cast<float>(store_share_) / kWhole;
  float saved = use.is(Use::kWrites) ? kMoveSaving * share : kMoveSaving;
  if (use.is(Use::kOperand)) {
    saved = (use.is(Use::kReads) ? 1 : 0) + (use.is(Use::kWrites) ? share : 0);
    if (state_.webs[web_].remat == nullptr && can_fold(state_, web_, use)) saved *= kFoldedSaving;
  }
  if (const auto amount = static_cast<Cost>(use.cost * saved); amount != 0) pulls.push_back({amount, node, Reg::None});
  const Reg hint = use.partner ? state_.webs[use.partner].reg : use.hint;
  if (hint != Reg::None) pulls.push_back({static_cast<Cost>(use.cost * (1 - kMoveSaving)), node, hint});
}

void RangeGraph::link_entries() {
  for (const u32 id : entries_) {
    Node& node = nodes[id];
    const Value& value = state_.values[node.value];
    for (const Edge* edge : state_.block_at(node.from).in) {
      if (value.def == node.from) {
        const VReg arg = edge->machine->args[value.source];
        if (!arg || state_.values[arg].web != web_) continue;
      }
      if (const Exit& exit = exits_[edge->from]; exit.stamp == stamp_) {
        cut.link(exit.node, id, store_cost(edge->cost), edge->cost);
        has_loop |= exit.node >= id;
      } else {
        node.entering += edge->cost;
      }
    }
  }
}

}  // namespace tessera::regalloc
