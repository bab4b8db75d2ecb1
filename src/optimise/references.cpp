#include "optimise/references.h"

#include <algorithm>
#include <utility>

namespace tessera::optimise {
namespace {

bool may_be_dropped(const Global& global) {
  const Linkage linkage = global.linkage;
  return global.kind == Global::Kind::Label || linkage == Linkage::Internal || linkage == Linkage::Private ||
         linkage == Linkage::LinkOnce || linkage == Linkage::AvailableExternally;
}

class NeedFinder {
 public:
  explicit NeedFinder(ModuleFacts& facts)
      : facts_(facts), module_(facts.module), is_needed_(module_.globals.size()), members_(module_.comdats.size()) {}

  std::vector<bool> run(const std::function<void(std::span<const SymbolId>)>& before_following) && {
    for (SymbolId id(0); id.index < module_.globals.size(); ++id.index) {
      facts_.summaries[id.index].references = 0;
      if (module_[id].comdat) members_[*module_[id].comdat].push_back(id);
    }
    for (SymbolId id(0); id.index < module_.globals.size(); ++id.index)
      if (module_[id].defined && !may_be_dropped(module_[id])) need(id);
    while (!pending_.empty()) {
      std::vector<SymbolId> wave;
      while (!pending_.empty()) {
        const SymbolId id = pending_.back();
        pending_.pop_back();
        follow_global(id);
        if (module_[id].kind == Global::Kind::Function && module_[id].defined) wave.push_back(id);
      }
      std::ranges::sort(wave);
      before_following(wave);
      for (const SymbolId id : wave) follow_code(id);
    }
    return std::move(is_needed_);
  }

 private:
  void need(SymbolId id) {
    if (!id) return;
    ++facts_.summaries[id.index].references;
    if (is_needed_[id.index]) return;
    is_needed_[id.index] = true;
    pending_.push_back(id);
  }

  void follow_global(SymbolId id) {
    const Global& global = module_[id];
    for (const DataReloc& reloc : global.initializer.relocs) {
      need(reloc.symbol);
      need(reloc.minus);
    }
    need(global.target);
    need(global.personality);
    if (global.marks->associated) need(*global.marks->associated);
    // A linker keeps one module's copy of a comdat as a whole, so each copy must be whole.
    if (global.comdat)
      for (const SymbolId member : std::exchange(members_[*global.comdat], {}))
        if (member != id) need(member);
  }

  void follow_code(SymbolId id) {
    const Summary& summary = facts_.summaries[id.index];
    // Once inlining is over, a body that is never emitted needs nothing.
    if (summary.settled != nullptr && module_[id].linkage == Linkage::AvailableExternally) return;
    const Graph& graph = summary.settled != nullptr ? *summary.settled : *summary.graph;
    const auto use = [&](NodeId operand) {
      if (graph[operand].op == Op::Address) need(graph[operand].symbol().id);
    };
    for (const Node& node : graph.nodes) std::ranges::for_each(graph.args(node), use);
    for (const Block& block : graph.blocks)
      for (const Edge& edge : block.edges) std::ranges::for_each(edge.args, use);
    for (const LandingPad& pad : graph.landing_pads)
      for (const LandingPad::Clause& clause : pad.clauses)
        for (const SymbolId type : clause.types) need(type);
    for (const BlockLabel& label : graph.labels) need(label.symbol);
    if (graph.marks->associated) need(*graph.marks->associated);
  }

  ModuleFacts& facts_;
  const Module& module_;
  std::vector<bool> is_needed_;
  std::vector<std::vector<SymbolId>> members_;  // by comdat, until one of them is needed
  std::vector<SymbolId> pending_;
};

// Tarjan's search, which finds the cycles on the way.
class LevelFinder {
 public:
  explicit LevelFinder(ModuleFacts& facts) : summaries_(facts.summaries), states_(summaries_.size()) {}

  void search_from(SymbolId root) {
    if (summaries_[root.index].graph == nullptr || states_[root.index].number != 0) return;
    enter(root);
    while (!path_.empty()) {
      const SymbolId caller = path_.back();
      const SymbolId callee = next_callee(caller);
      if (!callee) {
        leave(caller);
      } else if (states_[callee.index].number == 0) {
        enter(callee);
      } else {
        note_call(caller, callee);
      }
    }
  }

 private:
  struct State {
    u32 number = 0, lowest = 0;
    u32 next_node = 0;
    bool is_on_path = false, is_open = false;
  };

  // Any function whose address it takes may come to be called.
  SymbolId next_callee(SymbolId caller) {
    const Graph& graph = *summaries_[caller.index].graph;
    for (u32& at = states_[caller.index].next_node; at < graph.nodes.size();) {
      const Node& node = graph[NodeId(at++)];
      if (node.op == Op::Address && summaries_[node.symbol().id.index].graph != nullptr) return node.symbol().id;
    }
    return {};
  }

  void enter(SymbolId id) {
    ++count_;
    states_[id.index] = {.number = count_, .lowest = count_, .is_on_path = true, .is_open = true};
    path_.push_back(id);
    open_.push_back(id);
  }

  void note_call(SymbolId caller, SymbolId callee) {
    State& state = states_[caller.index];
    Summary& summary = summaries_[caller.index];
    if (states_[callee.index].is_open) {
      state.lowest = std::min(state.lowest, states_[callee.index].lowest);
      summary.is_recursive = true;
    }
    if (!states_[callee.index].is_on_path) summary.level = std::max(summary.level, summaries_[callee.index].level + 1);
  }

  void leave(SymbolId id) {
    State& state = states_[id.index];
    state.is_on_path = false;
    path_.pop_back();
    for (; state.lowest == state.number && state.is_open; open_.pop_back()) states_[open_.back().index].is_open = false;
    if (!path_.empty()) note_call(path_.back(), id);
  }

  std::vector<Summary>& summaries_;
  std::vector<State> states_;
  std::vector<SymbolId> path_, open_;
  u32 count_ = 0;
};

}  // namespace

std::vector<bool> find_needed(ModuleFacts& facts,
                              const std::function<void(std::span<const SymbolId>)>& before_following) {
  return NeedFinder(facts).run(before_following);
}

std::vector<std::vector<SymbolId>> assign_levels(ModuleFacts& facts) {
  LevelFinder finder(facts);
  std::vector<std::vector<SymbolId>> levels;
  for (SymbolId id(0); id.index < facts.summaries.size(); ++id.index) {
    finder.search_from(id);
    const Summary& summary = facts.summaries[id.index];
    if (summary.graph == nullptr) continue;
    levels.resize(std::max<size_t>(levels.size(), summary.level + 1));
    levels[summary.level].push_back(id);
  }
  facts.are_levels_known = true;
  return levels;
}

void keep_only(Module& module, const std::vector<bool>& is_needed) {
  for (size_t i = 0; i < is_needed.size(); ++i) {
    Global& global = module.globals[i];
    if (is_needed[i] || !global.defined) continue;
    global.defined = false;
    global.linkage = Linkage::External;
    global.comdat.reset();
    global.initializer = {};
  }
}

}  // namespace tessera::optimise
