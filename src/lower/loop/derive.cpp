#include "lower/loop/derive.h"

namespace tessera::loop {
namespace {

std::span<const Derivation::Term> terms_of(const Linear& sum, Arena& arena) {
  Vec<Derivation::Term> terms(arena);
  for (const auto& [node, factor] : sum.terms()) terms.push_back({node, factor});
  if (sum.constant != 0 || terms.empty()) terms.push_back({{}, sum.constant});
  return {terms.data(), terms.size()};
}

// From how far the variable has come since the loop began.
std::optional<Derivation> derive_from(const Variable& variable, NodeId phi, const Recurrence& wanted, unsigned bits,
                                      const LinearBuilder& builder, Arena& arena) {
  Linear distance = Linear::of(phi), whole = wanted.start;
  if (variable.bits < bits || !builder.add(distance, variable.form.start, -1)) return {};
  if (const std::optional<i64> times = LinearBuilder::ratio(wanted.step, variable.form.step)) {
    if (!builder.add(whole, distance, *times)) return {};
    return Derivation{terms_of(whole, arena), {}, 1, bits};
  }
  const std::optional<i64> divisor = LinearBuilder::ratio(variable.form.step, wanted.step);
  if (!divisor || *divisor == 0 || !variable.cannot_repeat || variable.bits != builder.word.bits()) return {};
  return Derivation{terms_of(whole, arena), terms_of(distance, arena), *divisor, bits};
}

}  // namespace

void derive_removed(Graph& graph, const Inductions& inductions, const LinearBuilder& builder, const Plan& plan,
                    Nodes phis, Nodes nexts) {
  Vec<const Derivation*>& derivations = graph.source_map.derivations;
  const auto record = [&](NodeId id, const Derivation& derivation) {
    if (derivations.size() <= id.index) derivations.resize(id.index + 1);
    derivations[id.index] = graph.arena.array<Derivation>(1, derivation).data();
  };
  // A variable's register may have taken its step already.
  for (u32 i = 0; i < phis.size(); ++i) {
    const Variable& variable = plan.variables[i];
    if (Linear before = Linear::of(nexts[i]); builder.add(before, variable.form.step, -1))
      record(phis[i], {terms_of(before, graph.arena), {}, 1, variable.bits});
  }
  const auto size_of = [](const Derivation& each) { return each.whole.size() + each.dividend.size(); };
  for (const auto& [id, form] : inductions.all()) {
    if (graph[id].op != Op::Undef) continue;
    std::optional<Derivation> best;
    for (u32 i = 0; i < phis.size(); ++i) {
      const std::optional<Derivation> found =
          derive_from(plan.variables[i], phis[i], form, inductions.bits_of(id), builder, graph.arena);
      if (found && (!best || size_of(*found) < size_of(*best))) best = found;
    }
    if (best) record(id, *best);
  }
}

}  // namespace tessera::loop
