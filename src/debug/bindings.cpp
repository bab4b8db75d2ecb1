#include "debug/bindings.h"

namespace tessera::debug {

Bindings::Bindings(const DebugTrail& trail, ScopeTree& tree)
    : variables(trail.source.arena),
      all(trail.source.arena),
      trail_(trail),
      source_(trail.source),
      arena_(source_.arena),
      tree_(tree),
      subtrees_(arena_),
      extents_(arena_),
      starts_(arena_),
      current_(arena_) {
  for (const DebugRecord& record : source_.source_map.records) {
    all.push_back(binding_of(record));
    all.back().variable = variable_number(*record.subject, *record.inlined_at);
  }
  for (const DebugField& retained : (*source_.source_map.subprogram)[Link::Elements].items())
    if (retained.node->kind == DebugNode::Kind::LocalVariable) variable_number(*retained.node, kNoDebugNode);
}

u32 Bindings::variable_number(const DebugNode& node, const DebugNode& inlined_at) {
  const auto [found, is_new] = numbers_.try_emplace({&node, &inlined_at}, variables.size());
  if (is_new) variables.push_back({&node, tree_.number_of(node[Link::Scope], inlined_at)});
  return found->second;
}

// Memory that outlives optimisation is taken to follow the assignments to it.
Binding Bindings::binding_of(const DebugRecord& record) const {
  const auto is_in_frame = [this](std::span<const DebugOperand> address) {
    const NodeId lowered = address.size() == 1 && address[0].node ? trail_.lowered_as[address[0].node] : NodeId();
    return lowered && trail_.lowered[lowered].op == Op::Slot &&
           trail_.lowered[lowered].slot().id.index < trail_.slots.size() &&
           trail_.slots[trail_.lowered[lowered].slot().id].base != Reg::None;
  };
  Binding binding{Formula(*record.expression), record.operands};
  if (record.kind == DebugRecord::Kind::Assign && is_in_frame(record.address)) {
    const Fragment fragment = binding.formula.fragment;
    binding = {.formula = Formula(*record.address_expression), .operands = record.address, .is_address = true};
    binding.formula.fragment = fragment;
  }
  binding.is_address |= record.kind == DebugRecord::Kind::Declare;
  binding.is_home = binding.is_address && is_in_frame(binding.operands);
  // To load the variable from an address is to say that it is there.
  if (Formula& formula = binding.formula; !binding.is_address && formula.ends_in_load && !formula.is_value) {
    formula.steps = formula.steps.first(formula.steps.size() - 1);
    binding.is_address = true;
  }
  return binding;
}

void Bindings::find_repeats() {
  tsl::robin_map<std::string_view, u32> firsts(all.size());
  Vec<u64> key(arena_);
  const auto identity_of = [&](NodeId node) -> u64 {
    if (source_.source_map.derivation_of(node) != nullptr) return u64{1} << 32 | node.index;
    return node ? trail_.lowered_as[node].index : node.index;
  };
  for (u32 i = 0; i < all.size(); ++i) {
    const Formula& formula = all[i].formula;
    key.clear();
    key.append({{all[i].variable, formula.fragment.offset, formula.fragment.size, all[i].operands.size(),
                 u64{all[i].is_address} + 2 * u64{formula.is_value} + 4 * u64{formula.is_understood}}});
    for (const auto& [node, constant] : all[i].operands)
      key.append({{identity_of(node), constant != nullptr ? constant->size : 0,
                   constant != nullptr ? static_cast<u64>(constant->value) : 0}});
    for (const DebugField& step : formula.steps) key.push_back(step.number);
    const std::string_view bytes(reinterpret_cast<const char*>(key.data()), key.size() * sizeof(u64));
    all[i].same_as = firsts.try_emplace(arena_.copy(bytes), i).first->second;
  }
}

void Bindings::find_extents() {
  const Vec<SourceLocation>& locations = source_.source_map.locations;
  Vec<u32> scopes(arena_);
  for (const SourceLocation& location : locations) scopes.push_back(tree_.number_of(location));
  Vec<u32> sizes(arena_, tree_.scopes.size(), 1);
  for (u32 i = sizes.size(); --i > 0;) sizes[tree_.scopes[i].parent] += sizes[i];
  subtrees_.resize(sizes.size(), {0, 0});
  for (u32 i = 1; i < sizes.size(); ++i) {
    u32& taken = subtrees_[tree_.scopes[i].parent].last;
    subtrees_[i] = {taken + 1, taken + 1};
    taken += sizes[i];
  }
  extents_.resize(source_.blocks.size());
  for (u32 position = 0; position < locations.size(); ++position) {
    const BlockId block = source_[source_.schedule[position]].block;
    if (!block || locations[position].line == 0) continue;
    const u32 number = subtrees_[scopes[position]].first;
    extents_[block] = {std::min(extents_[block].first, number), std::max(extents_[block].last, number)};
  }
}

void Bindings::propagate() {
  find_repeats();
  find_extents();
  const auto run_through = [this](BlockId block, Facts facts, Budget& budget) {
    start(block, facts);
    advance(source_[block].first + source_[block].count - 1, budget);
    return Facts(current_);
  };
  starts_ =
      find_available(source_.blocks, BlockId(0), {}, Budget(source_.schedule.size() + all.size()), arena_, run_through);
  block_ = {};
}

// Variables whose scopes have no code in the block are dropped, which keeps the sets small.
void Bindings::start(BlockId block, Facts facts) {
  const Interval extent = extents_[block];
  current_.clear();
  for (const Fact each : facts) {
    const Interval scope = subtrees_[variables[subject_of(each)].scope];
    if (extent.first > extent.last || (scope.first <= extent.last && extent.first <= scope.last))
      current_.push_back(each);
  }
  const Vec<DebugRecord>& records = source_.source_map.records;
  next_ = std::ranges::lower_bound(records, source_[block].first, {}, &DebugRecord::position) - records.begin();
  block_ = block;
}

bool Bindings::advance(u32 position, Budget& budget) {
  const Vec<DebugRecord>& records = source_.source_map.records;
  const u32 first = next_;
  for (; next_ < records.size() && records[next_].position <= position && budget.spend(1 + current_.size()); ++next_)
    if (records[next_].kind != DebugRecord::Kind::Label) apply(all[next_]);
  return next_ != first;
}

void Bindings::apply(const Binding& binding) {
  if (!variables[binding.variable].home.empty()) return;
  const auto is_replaced = [&](Fact each) {
    return subject_of(each) == binding.variable &&
           all[known_of(each)].formula.fragment.overlaps(binding.formula.fragment);
  };
  Fact* first = std::ranges::lower_bound(current_, fact(binding.variable, 0));
  current_.resize(std::remove_if(first, current_.end(), is_replaced) - current_.begin());
  const auto is_known = [](const DebugOperand& operand) { return operand.node || operand.constant != nullptr; };
  if (!std::ranges::all_of(binding.operands, is_known)) return;
  current_.push_back(fact(binding.variable, binding.same_as));
  std::rotate(std::upper_bound(current_.begin(), current_.end() - 1, current_.back()), current_.end() - 1,
              current_.end());
}

// Within a block it never goes back, so an assignment once seen stays.
bool Bindings::seek(u32 origin, Budget& budget) {
  const BlockId block = origin != 0 ? source_[source_.schedule[origin - 1]].block : BlockId();
  if (!block) {
    block_ = {};
    current_.clear();
    return true;
  }
  const bool has_jumped = block != block_;
  if (has_jumped) start(block, starts_[block]);
  return advance(origin - 1, budget) || has_jumped;
}

}  // namespace tessera::debug
