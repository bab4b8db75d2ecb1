#include "regalloc/split.h"

#include <algorithm>

#include "regalloc/fold.h"

namespace tessera::regalloc {
namespace {

constexpr i64 kBaseWork = 20000;
constexpr i64 kWorkPerStep = 200;
constexpr unsigned kDeepestSplit = 8;
// What a register saves, in instructions, over an operand in memory and over a move to or from memory.
constexpr float kFoldedSaving = 0.4F;
constexpr float kMoveSaving = 0.25F;
constexpr Cost kSavingCost = kEntryCost;  // of a callee-saved register's first use, which later ranges share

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

Splitter::Splitter(Allocation& state, Vec<RangeId>& pending)
    : state_(state),
      pending_(pending),
      work_(kBaseWork + kWorkPerStep * state.steps.size()),
      cut_(state.arena),
      nodes_(state.arena),
      pulls_(state.arena),
      entries_(state.arena),
      chosen_(state.arena),
      bounds_(state.arena) {}

void Splitter::retire(RangeId id) {
  range_ = state_.ranges[id];
  Web& web = state_.webs[range_.web];
  if (!web.split) state_.split_webs.push_back(range_.web);
  web.split = true;
}

void Splitter::spill(RangeId id) {
  retire(id);
  const Segment* segment = range_.segments.data();
  for (const Use& use : range_.uses) {
    if (!use.is(Use::kOperand)) continue;
    while (segment->to <= use.at) ++segment;
    cover_use(use, segment->value);
  }
}

void Splitter::split(RangeId id) {
  if (work_ < 0 || state_.ranges[id].depth >= kDeepestSplit || state_.ranges[id].uses.empty()) return spill(id);
  retire(id);
  build_graph();
  carve();
  cover_remaining_uses();
}

void Splitter::build_graph() {
  if (ends_.empty()) ends_ = state_.arena.array<Ends>(state_.blocks.size());
  cut_.clear();
  nodes_.clear();
  pulls_.clear();
  entries_.clear();
  ++stamp_;
  next_use_ = 0;
  store_share_ = store_share(state_.webs[range_.web]);
  for (const Segment& segment : range_.segments) {
    const Block* block = &state_.block_at(segment.from);
    for (Position from = segment.from; from < segment.to; from = block->end, ++block)
      add_part(segment, from, std::min(segment.to, block->end), *block);
  }
  link_entries();
  work_ -= nodes_.size() + state_.webs[range_.web].use_count / 8;
  std::sort(pulls_.begin(), pulls_.end(), [](const Pull& left, const Pull& right) {
    return left.amount != right.amount ? left.amount > right.amount : left.node < right.node;
  });
}

void Splitter::add_node(Position to, VReg value, Cost link) {
  if (to <= cursor_) return;
  const u32 node = cut_.add_node();
  if (linked_) cut_.link(node - 1, node, store_cost(link), link);
  nodes_.push_back({cursor_, to, value, next_use_, 0});
  cursor_ = to;
  linked_ = true;
}

// Adds the nodes for what a segment has in one block. Joins and forks get nodes of their own, so that one reload or
// store can serve all their edges.
void Splitter::add_part(const Segment& segment, Position from, Position to, const Block& block) {
  const VReg id = segment.value;
  const Value& value = state_.values[id];
  const u32 first = nodes_.size();
  linked_ = from == value.def && value.origin == Value::Origin::Tied && first != 0 && nodes_.back().to == from &&
            nodes_.back().value.index == value.source;
  const bool continues = linked_;
  cursor_ = from;
  const std::span<const Use> uses = range_.uses;
  while (next_use_ < uses.size() && uses[next_use_].at < from) ++next_use_;
  for (; next_use_ < uses.size() && uses[next_use_].at == from && !uses[next_use_].is(Use::kOperand) && is_gap(from);)
    add_pulls(uses[next_use_++], first);
  if (from == block.start && block.in.size() > 1) add_node(from + 2, id, block.cost);
  while (next_use_ < uses.size() && uses[next_use_].at < to) {
    const Use& use = uses[next_use_];
    if (use.is(Use::kOperand)) add_node(use.at, id, block.cost);
    if (!use.is(Use::kOperand) && use.at + 1 == block.end) add_node(block.end - 2, id, block.cost);
    add_node(use.end(), id, block.cost);
    nodes_.back().uses_end = ++next_use_;
    add_pulls(use, nodes_.size() - 1);
  }
  if (to == block.end && block.out.size() > 1) add_node(to - 2, id, block.cost);
  add_node(to, id, block.cost);

  if (to == block.end) ends_[&block - state_.blocks.data()] = {stamp_, nodes_.size() - 1};
  const bool tied_inside = value.origin == Value::Origin::Tied && state_.values[VReg(value.source)].web == range_.web &&
                           !state_.is_fresh(VReg(value.source), from);
  if (from == block.start)
    entries_.push_back(first);
  else if (from != value.def || state_.webs[range_.web].remat != nullptr || (tied_inside && !continues))
    nodes_[first].entering = block.cost;
}

void Splitter::add_pulls(const Use& use, u32 node) {
  const Web& web = state_.webs[range_.web];
  float saved = kMoveSaving;
  if (use.is(Use::kOperand)) {
    saved = (use.is(Use::kReads) ? 1 : 0) + (use.is(Use::kWrites) ? store_share_ : 0);
    if (web.remat == nullptr && can_fold(state_, range_.web, use)) saved *= kFoldedSaving;
  } else if (use.is(Use::kWrites)) {
    // In another register than its source's it takes a move, and if stores are made here it takes one as well.
    saved *= store_share_;
  }
  if (const auto amount = static_cast<Cost>(use.cost * saved); amount != 0) pulls_.push_back({amount, node, Reg::None});
  const Reg hint = use.partner ? state_.webs[use.partner].reg : use.hint;
  if (hint != Reg::None) pulls_.push_back({static_cast<Cost>(use.cost * (1 - kMoveSaving)), node, hint});
}

void Splitter::link_entries() {
  for (const u32 id : entries_) {
    Node& node = nodes_[id];
    const Value& value = state_.values[node.value];
    const bool is_param = value.origin == Value::Origin::Param && value.def == node.from;
    for (const Edge* edge : state_.block_at(node.from).in) {
      if (is_param) {
        const VReg arg = edge->machine->args[value.source];
        if (!arg || state_.values[arg].web != range_.web) continue;
      }
      if (ends_[edge->from].stamp == stamp_)
        cut_.link(ends_[edge->from].last, id, store_cost(edge->cost), edge->cost);
      else
        node.entering += edge->cost;
    }
  }
}

// A register's saving only falls as others take nodes, so its last one bounds the next.
void Splitter::carve() {
  const std::span<const Choice> choices = state_.choices(state_.webs[range_.web].info.reg_class);
  bounds_.clear();
  bounds_.resize(choices.size(), MinCut::kEndless);
  while (work_ >= 0 && !pulls_.empty()) {
    Cost best = 0;
    size_t winner = 0;
    size_t solved = 0;
    for (size_t i = 0; i < choices.size(); ++i) {
      if (bounds_[i] <= best) continue;
      bounds_[i] = saving(choices[i], best);
      solved = i;
      if (bounds_[i] > best) best = bounds_[winner = i];
    }
    if (best == 0 || work_ < 0) return;
    if (solved != winner) saving(choices[winner], 0);
    if (work_ < 0) return;
    take(choices[winner].reg);
    bounds_[winner] = 0;
  }
}

// What the best cut for one register saves. It gives up, with an upper bound, once that is no more than `to_beat`.
Cost Splitter::saving(const Choice& choice, Cost to_beat) {
  const auto applies = [&](const Pull& pull) { return pull.only == Reg::None || pull.only == choice.reg; };
  const auto drain = [&](u32 id) {
    const Node& node = nodes_[id];
    const bool barred = node.group != kNone || state_.occupancy.is_busy(choice.units, node.from, node.to);
    return barred ? MinCut::kEndless : node.entering;
  };
  Cost saved = state_.needs_saving(choice.units) ? -kSavingCost : 0;
  for (const Pull& pull : pulls_) saved += applies(pull) ? pull.amount : 0;
  cut_.restart();
  work_ -= pulls_.size() / 4;
  for (const Pull& pull : pulls_) {
    if (saved <= to_beat) break;
    if (applies(pull)) saved -= cut_.feed(pull.node, pull.amount, work_, drain);
  }
  return saved;
}

// Each connected group of nodes becomes a range of its own, so that an eviction disturbs no more than it must.
void Splitter::take(Reg reg) {
  for (const u32 seed : cut_.opened()) {
    if (!cut_.is_source_side(seed) || nodes_[seed].group != kNone) continue;
    chosen_.clear();
    const auto reach = [&](u32 node) {
      if (!cut_.is_source_side(node) || nodes_[node].group != kNone) return;
      nodes_[node].group = seed;
      chosen_.push_back(node);
    };
    reach(seed);
    for (size_t i = 0; i < chosen_.size(); ++i) cut_.each_neighbour(chosen_[i], reach);
    std::sort(chosen_.begin(), chosen_.end());
    make_piece({chosen_.data(), chosen_.size()}, reg);
  }
  const auto is_served = [&](const Pull& pull) { return nodes_[pull.node].group != kNone; };
  pulls_.resize(std::remove_if(pulls_.begin(), pulls_.end(), is_served) - pulls_.begin());
}

void Splitter::make_piece(std::span<const u32> nodes, Reg reg) {
  Vec<Segment> segments(state_.arena);
  Vec<Use> uses(state_.arena);
  for (const u32 id : nodes) {
    const Node& node = nodes_[id];
    if (!segments.empty() && segments.back().to == node.from && segments.back().value == node.value) {
      segments.back().to = node.to;
    } else {
      // A register is filled in a gap, or by the definition.
      const Position from = node.from == state_.values[node.value].def ? node.from : align_up(node.from, 2);
      if (from == node.to) continue;
      segments.push_back({from, node.to, node.value});
    }
    const u32 first_use = id == 0 ? 0 : nodes_[id - 1].uses_end;
    uses.append(range_.uses.subspan(first_use, node.uses_end - first_use));
  }
  if (segments.empty()) return;
  state_.assign(state_.add_range(range_.web, segments, uses, range_.depth + 1), reg);
}

// No register was free for these. Those that follow each other in a block may be worth an eviction together.
void Splitter::cover_remaining_uses() {
  u32 first = kNone;
  u32 last = 0;
  u32 use = 0;
  for (u32 id = 0; id < nodes_.size(); ++id) {
    const Node& node = nodes_[id];
    if (first != kNone && (node.group != kNone || node.from != nodes_[id - 1].to ||
                           node.from >= state_.block_at(nodes_[first].from).end)) {
      cover_run(first, last);
      first = kNone;
    }
    for (; use < node.uses_end; ++use) {
      if (node.group != kNone || !range_.uses[use].is(Use::kOperand)) continue;
      if (first == kNone) first = id;
      last = id;
    }
  }
  if (first != kNone) cover_run(first, last);
}

// `first` and `last` are nodes of operands.
void Splitter::cover_run(u32 first, u32 last) {
  const auto uses_of = [&](u32 from, u32 to) {
    const u32 begin = from == 0 ? 0 : nodes_[from - 1].uses_end;
    return range_.uses.subspan(begin, nodes_[to].uses_end - begin);
  };
  const auto has_operand = [&](u32 node) {
    return std::ranges::any_of(uses_of(node, node), [](const Use& use) { return use.is(Use::kOperand); });
  };
  if (first == last) {
    for (const Use& use : uses_of(first, last)) {
      if (use.is(Use::kOperand)) cover_use(use, nodes_[first].value);
    }
    return;
  }
  if (nodes_[first].from == range_.from() && nodes_[last].to == range_.to()) {
    // The same range again would fail again, so it parts at its longest stretch without an operand.
    u32 before = first;
    u32 after = first;
    for (u32 previous = first, node = first + 1; node <= last; ++node) {
      if (!has_operand(node)) continue;
      if (after == first || nodes_[node].from - nodes_[previous].to > nodes_[after].from - nodes_[before].to) {
        before = previous;
        after = node;
      }
      previous = node;
    }
    cover_run(first, before);
    cover_run(after, last);
    return;
  }
  Vec<Segment> segments(state_.arena);
  for (const Node& node : nodes_.slice(first, last - first + 1)) {
    if (segments.empty() || segments.back().value != node.value) segments.push_back({node.from, 0, node.value});
    segments.back().to = node.to;
  }
  pending_.push_back(state_.add_range(range_.web, segments, uses_of(first, last), range_.depth + 1));
}

void Splitter::cover_use(const Use& use, VReg value) {
  if (try_fold(state_, range_.web, use)) return;
  const std::span<const Segment> segment = state_.arena.array<Segment>(1, {use.at, use.end(), value});
  const RangeId id = state_.add_range(range_.web, segment, {&use, 1}, kDeepestSplit);
  state_.ranges[id].minimal = true;
  if (use.is(Use::kPinned))
    state_.ranges[id].reg = use.hint;
  else
    pending_.push_back(id);
}

}  // namespace tessera::regalloc
