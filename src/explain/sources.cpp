#include "explain/sources.h"

#include <numeric>

namespace tessera::explain {

Sources::Sources(const DebugTrail& trail) : trail_(trail), positions_(trail.source.nodes.size()) {
  u32 position = 0;
  for (const NodeId id : trail.source.schedule) positions_[id.index] = ++position;
  for (const Block& block : trail.source.blocks)
    for (const NodeId phi : block.phis) positions_[phi.index] = ++position;
  numbers_.resize(position + 1);
  std::iota(numbers_.begin(), numbers_.end(), 0);
}

std::vector<Line> Sources::number(std::span<const Statement> statements) {
  const Graph& source = trail_.source;
  std::vector<Line> lines;
  Nodes phis;  // of the current block, that are still to come
  for (u32 first = 0; const auto& [text, is_label, end] : statements) {
    std::string shown(text.substr(0, text.find_last_not_of(" \t\r\n") + 1));
    std::erase(shown, '\r');
    Line& line = lines.emplace_back(Line{(is_label && first == end ? "" : "  ") + shown});
    if (first != end) {
      std::fill(numbers_.begin() + first + 1, numbers_.begin() + end + 1, end);
      line.links.values = {end};
    } else if (is_label && end < source.schedule.size()) {
      phis = source[source[source.schedule[end]].block].phis;
    } else if (!phis.empty()) {
      line.links.values = {of_source(phis.front())};
      phis = phis.subspan(1);
    }
    first = end;
  }
  return lines;
}

void Sources::give_to_phis(NodeId lowered, u32 number) {
  const Node& node = trail_.lowered[lowered];
  if (node.op == Op::Phi) add_new(folded_[lowered.index], {number});
  if (node.op != Op::Parts) return;
  for (const NodeId part : trail_.lowered.args(node)) give_to_phis(part, number);
}

void Sources::fold_vanished() {
  const Graph &source = trail_.source, &lowered = trail_.lowered;
  folded_.resize(lowered.nodes.size());
  std::vector<bool> is_placed(lowered.nodes.size()), has_vanished(numbers_.size(), true);
  for (const NodeId id : lowered.schedule) {
    is_placed[id.index] = true;
    has_vanished[of_lowered(id)] = false;
  }
  for (const Block& block : source.blocks) {
    for (const NodeId phi : block.phis) {
      has_vanished[of_source(phi)] = false;
      if (trail_.lowered_as[phi] && of_source(phi) != 0) give_to_phis(trail_.lowered_as[phi], of_source(phi));
    }
  }
  std::vector<std::vector<u32>> swallowed(numbers_.size());
  for (const NodeId id : source.schedule) {
    const u32 own = of_source(id);
    for (const NodeId operand : source.args(id)) {
      const u32 other = of_source(operand);
      if (other == 0 || other == own || !has_vanished[other]) continue;
      add_new(swallowed[own], {other});
      add_new(swallowed[own], swallowed[other]);
    }
    const NodeId equal = trail_.lowered_as[id];
    if (!has_vanished[own] || !equal || !is_placed[equal.index]) continue;
    has_vanished[own] = false;
    add_new(folded_[equal.index], {own});
    add_new(folded_[equal.index], swallowed[own]);
  }
  for (const NodeId id : lowered.schedule) add_new(folded_[id.index], swallowed[of_lowered(id)]);
}

std::vector<u32> Sources::of(const Graph& graph, NodeId id) const {
  const bool is_source = &graph == &trail_.source;
  std::vector<u32> numbers;
  if (const u32 own = is_source ? of_source(id) : of_lowered(id); own != 0) numbers.push_back(own);
  if (!is_source && !folded_.empty()) add_new(numbers, folded_[id.index]);
  return numbers;
}

}  // namespace tessera::explain
