#include "read/draft/flow.h"

#include <algorithm>

namespace tessera::read {

Flow::Flow(const Draft& draft, const Draft::Body& body, Arena& arena)
    : order(arena),
      blocks(arena, body.blocks.size(), {Vec<BlockRef>(arena), Vec<BlockRef>(arena)}),
      phis(arena),
      steps_(draft.steps()),
      body_(body),
      arena_(arena),
      outline_(arena),
      dominators_(outline(outline_)) {
  order_blocks();
  if (body.variables.empty()) return;
  find_frontiers();
  resolve_gets();
}

const Graph& Flow::outline(Graph& graph) const {
  graph.blocks.reserve(body_.blocks.size());
  graph.blocks.add({.edges = arena_.array<Edge>(1, {BlockId(1)})});
  for (const Draft::Block& block : body_.blocks.slice(1, body_.blocks.size() - 1)) {
    const std::span<const BlockRef> targets = block.last ? steps_[block.last].targets : std::span<const BlockRef>();
    const std::span<Edge> edges = arena_.array<Edge>(targets.size());
    for (size_t i = 0; i < edges.size(); ++i) edges[i].to = BlockId(targets[i].index);
    graph.blocks.add({.edges = edges});
  }
  return graph;
}

// In reverse postorder. A block's last edge is searched first, so that its first successor tends to follow it.
void Flow::order_blocks() {
  struct Visit {
    BlockRef block;
    std::span<const Edge> left;
  };
  Vec<Visit> path(arena_, {{BlockRef(0), outline_[BlockId(0)].edges}});
  const std::span<bool> is_seen = arena_.array<bool>(blocks.size());
  order.reserve(blocks.size());
  while (!path.empty()) {
    std::span<const Edge>& left = path.back().left;
    if (left.empty()) {
      order.push_back(path.pop_back().block);
      continue;
    }
    const BlockId to = left.back().to;
    left = left.first(left.size() - 1);
    if (std::exchange(is_seen[to.index], true)) continue;
    const StepId last = body_.blocks[BlockRef(to.index)].last;
    if (!last || !steps_[last].is_terminator()) fail("block {} has no terminator", to.index);
    path.push_back({BlockRef(to.index), outline_[to].edges});
  }
  std::ranges::reverse(order);
  for (const BlockRef from : order) {
    for (const Edge& edge : outline_[BlockId(from.index)].edges) {
      Vec<BlockRef>& known = blocks[BlockRef(edge.to.index)].predecessors;
      if (known.empty() || known.back() != from) known.push_back(from);
    }
  }
}

void Flow::find_frontiers() {
  for (const BlockRef join : order) {
    const BlockId top = dominators_.immediate(BlockId(join.index));
    for (const BlockRef from : blocks[join].predecessors) {
      for (BlockId block(from.index); block != top; block = dominators_.immediate(block)) {
        Vec<BlockRef>& frontier = blocks[BlockRef(block.index)].frontier;
        if (!frontier.empty() && frontier.back() == join) break;
        frontier.push_back(join);
      }
    }
  }
}

void Flow::resolve_gets() {
  variables_ = arena_.array<Variable>(body_.variables.size(), {Vec<Mark>(arena_), Vec<Stretch>(arena_)});
  sources = arena_.array<Source>(body_.step_count);
  Vec<const Step*> open_gets(arena_);  // with no set before them in their block
  for (const BlockRef block : order) {
    for (StepId id = body_.blocks[block].first; id; id = steps_[id].next) {
      const Step& step = steps_[id];
      if (step.kind != Step::Kind::Get && step.kind != Step::Kind::Set) continue;
      Vec<Mark>& marks = variables_[step.imm].marks;
      const bool is_set_here = !marks.empty() && marks.back().block.index == block.index;
      if (step.kind == Step::Kind::Set) {
        if (!is_set_here) marks.push_back({BlockId(block.index)});
        marks.back().last_set = step.operands[0];
      } else if (is_set_here) {
        sources[step.number] = {marks.back().last_set};
      } else {
        open_gets.push_back(&step);
      }
    }
  }
  for (const Step* get : open_gets) sources[get->number] = at_start(get->imm, BlockId(get->block.index));
  for (PhiId id(0); id.index < phis.size(); ++id.index) {
    const Phi phi = phis[id];
    for (size_t i = 0; i < phi.incoming.size(); ++i)
      phi.incoming[i] = at_end(phi.variable, BlockId(blocks[phi.block].predecessors[i].index));
  }
}

void Flow::add_joins(u32 variable) {
  Vec<Mark>& marks = variables_[variable].marks;
  const auto note = [&](u32 mark) {
    Block& block = blocks[BlockRef(marks[mark].block.index)];
    block.stamp = variable + 1;
    block.mark = mark;
  };
  for (u32 i = 0; i < marks.size(); ++i) note(i);
  for (u32 i = 0; i < marks.size(); ++i) {
    for (const BlockRef join : blocks[BlockRef(marks[i].block.index)].frontier) {
      if (blocks[join].stamp != variable + 1) {
        marks.push_back({BlockId(join.index)});
        note(marks.size() - 1);
      }
      marks[blocks[join].mark].is_join = true;
    }
  }
}

void Flow::find_stretches(Variable& variable) {
  std::ranges::sort(variable.marks, {}, [&](const Mark& mark) { return dominators_.first_place(mark.block); });
  variable.stretches.reserve(size_t{2} * variable.marks.size() + 1);
  variable.stretches.push_back({0, nullptr});
  Vec<Mark*> around(arena_);
  const auto leave_before = [&](u32 place) {
    while (!around.empty() && dominators_.end_place(around.back()->block) <= place) {
      const u32 end = dominators_.end_place(around.pop_back()->block);
      variable.stretches.push_back({end, around.empty() ? nullptr : around.back()});
    }
  };
  for (Mark& mark : variable.marks) {
    leave_before(dominators_.first_place(mark.block));
    variable.stretches.push_back({dominators_.first_place(mark.block), &mark});
    around.push_back(&mark);
  }
  leave_before(~0U);
}

Flow::Mark* Flow::nearest_mark(u32 variable, BlockId block) {
  Variable& known = variables_[variable];
  if (known.stretches.empty()) {
    add_joins(variable);
    find_stretches(known);
  }
  return std::ranges::upper_bound(known.stretches, dominators_.first_place(block), {}, &Stretch::first)[-1].mark;
}

Flow::Source Flow::phi_at(u32 variable, Mark& mark) {
  if (!mark.phi) {
    const BlockRef join(mark.block.index);
    mark.phi =
        phis.add({variable, join, arena_.array<Source>(blocks[join].predecessors.size()), blocks[join].first_phi});
    blocks[join].first_phi = mark.phi;
  }
  return {.phi = mark.phi};
}

Flow::Source Flow::at_end(u32 variable, BlockId block) {
  Mark* mark = nearest_mark(variable, block);
  if (mark == nullptr) return {};
  return mark->last_set ? Source{mark->last_set} : phi_at(variable, *mark);
}

// Block 0 has no gets, so the block has a dominator.
Flow::Source Flow::at_start(u32 variable, BlockId block) {
  Mark* mark = nearest_mark(variable, block);
  const bool has_phi = mark != nullptr && mark->block == block && mark->is_join;
  return has_phi ? phi_at(variable, *mark) : at_end(variable, dominators_.immediate(block));
}

}  // namespace tessera::read
