// A range that is split is retired, and new ranges of the same web take over parts of it. Whatever they leave uncovered
// is in the web's slot, so any choice of parts is correct as long as every operand is covered or folded. Two steps:
//
// 1. `carve` gives away nodes of the range's graph, a register at a time. The nodes where that register is busy are
//    barred from its cut, so the new ranges are assigned at once and evict nothing.
// 2. `cover_remaining_uses` puts each operand that is left in a short range, which goes back to compete.
//
// No new range equals the old one, and each is one deeper. At kDeepestSplit, or when the work runs out, `spill` makes
// a minimal range of each operand, which is never split again.
#include "regalloc/split.h"

#include <algorithm>

#include "regalloc/fold.h"

namespace tessera::regalloc {
namespace {

constexpr i64 kBaseWork = 20000;
constexpr i64 kWorkPerStep = 100;
constexpr float kSparseShareOfEntry = 0.3F, kSparseShareOfMean = 0.1F;
constexpr u32 kSparseReach = 100;
constexpr unsigned kDeepestSplit = 8;
constexpr unsigned kMostRounds = 3;
constexpr unsigned kMostCuts = 2;         // in one round
constexpr Cost kSmallestShare = 32;       // another round needs one part in this many of the pull to be left
constexpr Cost kSavingCost = kEntryCost;  // of a callee-saved register's first use, which later ranges share

}  // namespace

Splitter::Splitter(Allocation& state, Vec<RangeId>& pending)
    : state_(state),
      pending_(pending),
      work_(kBaseWork + kWorkPerStep * state.steps.size()),
      graph_(state),
      forecast_(state.arena),
      prospects_(state.arena),
      best_nodes_(state.arena),
      is_best_(state.arena),
      group_(state.arena) {}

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
  is_sparse_ = range_.weight < sparse_weight();
  choices_ = state_.choices(state_.webs[range_.web].info.reg_class);
  choices_ = choices_.first(std::min(choices_.size(), RangeGraph::kMostChoices));
  graph_.build(range_, choices_, is_sparse_ ? kSparseReach : RangeGraph::kAnyReach);
  work_ -= graph_.nodes.size() + state_.webs[range_.web].use_count / 8;
  carve();
  cover_remaining_uses();
}

// A lighter range has little to gain from a register far from its uses, and most of the work would go into finding
// that. Its graph holds only the blocks near them, and gets one cut in each round.
float Splitter::sparse_weight() {
  if (mean_cost_ == 0) {
    for (const Block& block : state_.blocks)
      mean_cost_ += static_cast<float>(block.cost) * static_cast<float>(block.end - block.start);
    mean_cost_ /= static_cast<float>(state_.blocks.back().end);
  }
  return std::min(kSparseShareOfEntry * kEntryCost, kSparseShareOfMean * mean_cost_);
}

Cost Splitter::total_pull() const {
  Cost total = 0;
  for (const Pull& pull : graph_.pulls) total += pull.amount;
  return total;
}

void Splitter::carve() {
  const Cost negligible = total_pull() / kSmallestShare;
  for (unsigned round = 0; round < kMostRounds && total_pull() > negligible; ++round) {
    const Reg reg = choose_register();
    if (reg == Reg::None) return;
    take(reg);
  }
}

// Leaves its nodes in `best_nodes_`.
Reg Splitter::choose_register() {
  prospects_.clear();
  for (size_t first = 0; first < choices_.size(); first += Forecast::kLanes) {
    const std::span<const Choice> some = choices_.subspan(first, std::min(Forecast::kLanes, choices_.size() - first));
    const Forecast::Lanes savings = forecast_.savings(graph_, some, first);
    for (size_t i = 0; i < some.size(); ++i)
      prospects_.push_back(savings[i] - (state_.needs_saving(some[i].units) ? kSavingCost : 0));
    work_ -= graph_.nodes.size() + range_.size / 32;
  }
  Cost best = 0;
  Reg winner = Reg::None;
  for (unsigned cuts = 0; cuts < (is_sparse_ ? 1 : kMostCuts) && !prospects_.empty(); ++cuts) {
    float* const top = std::max_element(prospects_.begin(), prospects_.end());
    const float prospect = *top;
    if (prospect <= static_cast<float>(best) * 1.125F) break;
    const Choice& choice = choices_[top - prospects_.begin()];
    // Registers with the very same prospect are free in the same places.
    std::replace(prospects_.begin(), prospects_.end(), prospect, 0.0F);
    const Cost saved = saving(top - prospects_.begin(), best);
    if (work_ < 0) break;
    if (saved <= best) continue;
    best = saved;
    winner = choice.reg;
    best_nodes_.clear();
    for (const u32 node : graph_.cut.opened()) {
      if (graph_.cut.is_source_side(node)) best_nodes_.push_back(node);
    }
  }
  return winner;
}

// What the best cut for one register saves. It gives up once that is no more than `to_beat`.
Cost Splitter::saving(size_t number, Cost to_beat) {
  const Choice& choice = choices_[number];
  Cost saved = state_.needs_saving(choice.units) ? -kSavingCost : 0;
  graph_.cut.restart();
  for (const Pull& pull : graph_.pulls) {
    if (pull.only != Reg::None && pull.only != choice.reg) continue;
    graph_.cut.add_source(pull.node, pull.amount);
    saved += pull.amount;
  }
  return saved - graph_.cut.solve(saved - to_beat, work_, [&](u32 id) {
    const Node& node = graph_.nodes[id];
    const bool barred = (node.free >> number & 1) == 0 ||
                        (!choice.has_one_unit && state_.occupancy.is_busy(choice.units, node.from, node.to));
    return barred ? MinCut::kEndless : node.entering;
  });
}

// Each connected group of nodes becomes a range of its own, so that an eviction disturbs no more than it must.
void Splitter::take(Reg reg) {
  if (is_best_.size() < graph_.nodes.size()) is_best_.resize(graph_.nodes.size());
  for (const u32 node : best_nodes_) is_best_[node] = true;
  const auto reach = [&](u32 node) {
    if (!is_best_[node]) return;
    is_best_[node] = false;
    graph_.nodes[node].taken = true;
    graph_.nodes[node].free = 0;
    group_.push_back(node);
  };
  for (const u32 seed : best_nodes_) {
    if (!is_best_[seed]) continue;
    group_.clear();
    reach(seed);
    for (size_t i = 0; i < group_.size(); ++i) graph_.cut.each_neighbour(group_[i], reach);
    std::sort(group_.begin(), group_.end());
    make_range(group_, reg);
  }
  Vec<Pull>& pulls = graph_.pulls;
  const auto is_served = [&](const Pull& pull) { return graph_.nodes[pull.node].taken; };
  pulls.resize(std::remove_if(pulls.begin(), pulls.end(), is_served) - pulls.begin());
}

void Splitter::make_range(std::span<const u32> nodes, Reg reg) {
  Vec<Segment> segments(state_.arena);
  Vec<Use> uses(state_.arena);
  for (const u32 id : nodes) {
    const Node& node = graph_.nodes[id];
    if (!segments.empty() && segments.back().to == node.from && segments.back().value == node.value) {
      segments.back().to = node.to;
    } else {
      // A register is filled in a gap, or by the definition.
      const Position from = node.from == state_.values[node.value].def ? node.from : align_up(node.from, 2);
      if (from == node.to) continue;
      segments.push_back({from, node.to, node.value});
    }
    uses.append(graph_.uses(id, id));
  }
  if (segments.empty()) return;
  state_.assign(state_.add_range(range_.web, segments, uses, range_.depth + 1), reg);
}

// No register was free for these. Those that follow each other in a block may be worth an eviction together.
void Splitter::cover_remaining_uses() {
  u32 first = kNone;
  u32 last = 0;
  u32 use = 0;
  for (u32 id = 0; id < graph_.nodes.size(); ++id) {
    const Node& node = graph_.nodes[id];
    if (first != kNone && (node.taken || node.from != graph_.nodes[id - 1].to ||
                           node.from >= state_.block_at(graph_.nodes[first].from).end)) {
      cover_run(first, last);
      first = kNone;
    }
    for (; use < node.uses_end; ++use) {
      if (node.taken || !range_.uses[use].is(Use::kOperand)) continue;
      if (first == kNone) first = id;
      last = id;
    }
  }
  if (first != kNone) cover_run(first, last);
}

// `first` and `last` are nodes of operands.
void Splitter::cover_run(u32 first, u32 last) {
  const auto has_operand = [&](u32 node) {
    return std::ranges::any_of(graph_.uses(node, node), [](const Use& use) { return use.is(Use::kOperand); });
  };
  if (first == last) {
    for (const Use& use : graph_.uses(first, last)) {
      if (use.is(Use::kOperand)) cover_use(use, graph_.nodes[first].value);
    }
    return;
  }
  if (graph_.nodes[first].from == range_.from() && graph_.nodes[last].to == range_.to()) {
    // The same range again would fail again, so it parts at its longest stretch without an operand.
    u32 before = first;
    u32 after = first;
    for (u32 previous = first, node = first + 1; node <= last; ++node) {
      if (!has_operand(node)) continue;
      if (after == first ||
          graph_.nodes[node].from - graph_.nodes[previous].to > graph_.nodes[after].from - graph_.nodes[before].to) {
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
  for (const Node& node : graph_.nodes.slice(first, last - first + 1)) {
    if (segments.empty() || segments.back().value != node.value) segments.push_back({node.from, 0, node.value});
    segments.back().to = node.to;
  }
  pending_.push_back(state_.add_range(range_.web, segments, graph_.uses(first, last), range_.depth + 1));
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
