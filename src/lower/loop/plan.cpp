#include "lower/loop/plan.h"

namespace tessera::loop {
namespace {

constexpr int kImpossible = 1 << 20;
constexpr int kLackOfRegister = 3 * kInstruction / 2;
constexpr unsigned kPageBits = 13;  // accesses with such a step cannot go round the address space without a fault

bool is_scale(i64 times) { return times > 0 && std::has_single_bit(u64(times)); }

int cost_to_compute(const Linear& sum) {
  int count = sum.constant != 0 && sum.count != 0 ? 1 : 0;
  for (const Linear::Term& term : sum.terms()) count += term.factor == 1 ? 1 : (is_scale(term.factor) ? 1 : 2);
  return kSetUp * (sum.count != 0 && count > 1 ? count - 1 + (sum.count == 1 && sum.constant == 0) : 0);
}

class Planner {
 public:
  Planner(const Problem& problem, bool replaces_test, Arena& arena)
      : problem_(problem),
        facts_(problem.facts),
        builder_(problem.builder),
        word_bits_(builder_.word.bits()),
        count_(replaces_test ? &*problem.inductions.count() : nullptr),
        plan_(arena) {}

  // With a first variable that reaches zero as the loop ends, if `step` is not zero.
  Plan run(i64 step) {
    if (step != 0) count_to_zero(step, word_bits_);
    for (const Stream& stream : problem_.streams) serve(stream);
    if (count_ != nullptr && !plan_.tested) choose_test();
    if (plan_.variables.size() > problem_.most_variables)
      plan_.cost += kLackOfRegister * static_cast<int>(plan_.variables.size() - problem_.most_variables);
    return plan_;
  }
  bool needs_proof() const { return needs_proof_; }

 private:
  struct Option {
    int cost = kImpossible;
    Plan::Choice choice;
  };

  void count_to_zero(i64 step, unsigned bits) {
    Variable variable{.form = {{.constant = builder_.wrap(-step)}, {.constant = step}},
                      .bits = bits,
                      .is_defined = problem_.loop.is_plain || count_->distance.is_constant()};
    builder_.add(variable.form.start, count_->distance, -step / count_->step);
    plan_.tested = plan_.variables.size();
    plan_.variables.push_back(variable);
    plan_.cost += kInstruction + kSetUp + cost_to_compute(variable.form.start);
    needs_proof_ = std::abs(step) != std::abs(count_->step) && !is_short(variable);
  }

  // Whether the count is known to be too small for the variable to wrap right round.
  bool is_short(const Variable& variable) const {
    const std::optional<u64> turns = problem_.inductions.most_turns();
    return turns && i128{*turns + 1} * std::abs(variable.form.step.constant) < i128{1} << (variable.bits - 1);
  }

  void choose_test() {
    int best = kImpossible;
    for (u32 i = 0; count_->is_exact && i < plan_.variables.size(); ++i) {
      const Variable& variable = plan_.variables[i];
      const std::optional<i64> times = LinearBuilder::ratio(variable.form.step, {.constant = count_->step});
      if (!times || (problem_.has_undefined && !variable.is_defined && !variable.is_accessed) ||
          variable.bits != word_bits_)
        continue;
      if (std::abs(*times) != 1 && !variable.cannot_repeat && !is_short(variable)) continue;
      Linear end = variable.form.start;
      if (!builder_.add(end, variable.form.step) || !builder_.add(end, count_->distance, *times)) continue;
      const int cost = cost_to_compute(end) + (end.is_zero() || facts_.compares_in_branch ? 0 : kInstruction);
      if (cost >= best) continue;
      best = cost;
      plan_.tested = i;
      plan_.end = end;
    }
    const int own = kInstruction + kSetUp + cost_to_compute(count_->distance) +
                    (plan_.variables.size() >= problem_.most_variables ? kInstruction : 0);
    if (best <= own) {
      plan_.cost += best;
    } else {
      plan_.end = {};
      count_to_zero(-std::abs(count_->step), problem_.inductions.bits_of(count_->counter));
    }
  }

  // What is needed only after the one exit is known from the count.
  bool serve_by_count(const Stream& stream) {
    const auto is_needed_within = [](const Root& root) { return root.address_weight + root.value_weight != 0; };
    if (count_ == nullptr || !count_->is_exact || !problem_.loop.is_plain ||
        std::ranges::any_of(stream.roots, is_needed_within))
      return false;
    const std::optional<i64> times = LinearBuilder::ratio(stream.form.step, {.constant = count_->step});
    Linear last = stream.form.start;
    if (!times || !builder_.add(last, count_->distance, *times)) return false;
    plan_.choices.push_back({.base = last});
    plan_.cost += cost_to_compute(last);
    return true;
  }

  bool can_index(const Stream& stream, const Root& root, i64 times) const {
    if (!facts_.displaces_index && stream.roots.size() != 1) return false;
    if (root.accesses_floats && !facts_.indexes_floats) return false;
    return is_scale(times) &&
           ((times & facts_.index_scales) != 0 || (facts_.scales_by_size && times == root.access_bytes));
  }

  Option based_on(const Stream& stream, const Variable& variable) const {
    const std::optional<i64> times = LinearBuilder::ratio(stream.form.step, variable.form.step);
    Linear base = stream.form.start;
    if (!times || variable.bits < stream.bits || !builder_.add(base, variable.form.start, -*times)) return {};
    const bool is_itself = base.is_constant() && *times == 1;
    const auto by_node = &Linear::Term::node;
    if (problem_.has_undefined && !variable.is_defined &&
        !std::ranges::includes(stream.form.start.terms(), variable.form.start.terms(), {}, by_node, by_node))
      return {};
    int shared = 0, cost = base.is_constant() ? 0 : cost_to_compute(base);
    for (const Root& root : stream.roots) {
      const bool is_folded = root.value_weight == 0 && can_index(stream, root, *times);
      if (!is_itself && !is_folded) shared = std::max({shared, root.value_weight, root.address_weight});
      const i64 offset = base.is_constant() ? base.constant + root.offset : root.offset;
      const bool is_next = is_itself && variable.form.step == Linear{.constant = offset};
      if (offset != 0 && !is_next) cost += root.value_weight;
    }
    const bool is_one_step = *times == 1 || (is_scale(*times) && (base.is_constant() || *times <= 8));
    return {cost + shared * (is_one_step ? 1 : 2), {.times = *times, .base = base}};
  }

  int cost_to_step(const Stream& stream) const {
    const Root& root = *std::ranges::max_element(stream.roots, {}, &Root::last_access);
    const Linear& step = stream.form.step;
    const bool is_free = facts_.steps_base && root.last_access != 0 && step.is_constant() &&
                         fits_signed(step.constant, 9) && (root.offset == 0 || root.offset == step.constant) &&
                         (!root.accesses_floats || facts_.indexes_floats || step.constant == root.access_bytes);
    // Neighbours may become a pair, which cannot step.
    if (is_free) return stream.roots.size() == 1 ? 0 : kInstruction / 4;
    return kInstruction + cost_to_compute(step);
  }

  // How many streams, from this one on, a new variable with its step would serve for nothing.
  int sharers(const Stream& first, const Variable& offset) const {
    int count = 0;
    for (const Stream* each = &first; each != problem_.streams.data() + problem_.streams.size(); ++each) {
      const std::optional<i64> times = LinearBuilder::ratio(each->form.step, offset.form.step);
      count += times && each->roots[0].value_weight == 0 && can_index(*each, each->roots[0], *times) ? 1 : 0;
    }
    return count;
  }

  void serve(const Stream& stream) {
    if (serve_by_count(stream)) return;
    const u32 known = plan_.variables.size();
    const int crowding = known >= problem_.most_variables ? kLackOfRegister : 0;
    Variable fresh{stream.form, stream.bits, stream.phi, stream.form.start.is_constant()};
    Option best = based_on(stream, fresh);
    best.cost += cost_to_step(stream) + (stream.phi ? 0 : kSetUp + cost_to_compute(stream.form.start));
    best.choice.variable = known;
    int rank = best.cost + crowding;
    const auto has_step = [&](const Variable& each) { return each.is_defined && each.form.step == stream.form.step; };
    const Variable offset{.form = {.step = stream.form.step}, .bits = word_bits_, .is_defined = true};
    if (const int count =
            stream.bits == word_bits_ && std::ranges::none_of(plan_.variables, has_step) ? sharers(stream, offset) : 0;
        count > 1) {
      const Option option = based_on(stream, offset);
      const int stepping = kInstruction + kSetUp + cost_to_compute(stream.form.step);
      if (option.cost + (stepping + crowding) / count < rank) {
        rank = option.cost + (stepping + crowding) / count;
        best = {option.cost + stepping, {known, 1, option.choice.base}};
        fresh = offset;
      }
    }
    for (u32 i = 0; i < known; ++i) {
      const Option option = based_on(stream, plan_.variables[i]);
      if (option.cost > rank) continue;
      rank = option.cost - 1;
      best = option;
      best.choice.variable = i;
    }
    if (best.choice.variable == known) plan_.variables.push_back(fresh);
    plan_.cost += best.cost;
    plan_.choices.push_back(best.choice);
    learn_from_accesses(stream, best.choice.variable);
  }

  void learn_from_accesses(const Stream& stream, u32 number) {
    if (std::ranges::none_of(stream.roots, &Root::is_always_accessed)) return;
    Variable& variable = plan_.variables[number];
    variable.is_accessed = true;
    variable.is_defined |= problem_.loop.is_plain;
    const Linear& step = stream.form.step;
    variable.cannot_repeat |= problem_.loop.is_plain && step.is_constant() && fits_signed(step.constant, kPageBits);
    if (variable.cannot_repeat && plan_.tested == number) needs_proof_ = false;
  }

  const Problem& problem_;
  const LoopFacts& facts_;
  const LinearBuilder& builder_;
  const unsigned word_bits_;
  const LoopCount* count_;
  Plan plan_;
  bool needs_proof_ = false;  // that the variable which counts to zero does not get there too soon
};

}  // namespace

Plan make_plan(const Problem& problem, bool replaces_test, Arena& arena) {
  Plan best = Planner(problem, replaces_test, arena).run(0);
  if (!replaces_test || !problem.inductions.count()->is_exact || !problem.facts.displaces_index) return best;
  const i64 unit = problem.inductions.count()->step;
  const auto is_indexed = [&](const Stream& stream) {
    return stream.roots[0].value_weight == 0 && LinearBuilder::ratio(stream.form.step, {.constant = unit});
  };
  const auto first = std::ranges::find_if(problem.streams, is_indexed);
  if (first == problem.streams.end()) return best;
  const i64 bytes = first->form.step.constant, turns = bytes > 0 ? std::abs(unit) : -std::abs(unit);
  const bool is_scaled = is_scale(bytes / turns) && (bytes / turns & problem.facts.index_scales) != 0;
  Planner planner(problem, true, arena);
  const Plan other = planner.run(is_scaled ? turns : bytes);
  return other.cost < best.cost && !planner.needs_proof() ? other : best;
}

}  // namespace tessera::loop
