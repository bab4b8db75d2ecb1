#include "optimise/optimiser.h"

#include <algorithm>

#include "optimise/references.h"
#include "optimise/sequence.h"
#include "support/error.h"

namespace tessera::optimise {

Optimiser::Optimiser(Module& module, const Host& host) : facts_(module), workers_(host.most_workers) {
  facts_.floats_keep_their_bits = host.floats_keep_their_bits;
  facts_.widening_features = host.widening_features;
  facts_.verifies = host.verifies;
  find_needed(facts_, [&](std::span<const SymbolId> wave) { for_each(wave, host, &Optimiser::prepare_function); });
  facts_.declare_intrinsics();
  for (const std::vector<SymbolId>& level : assign_levels(facts_)) for_each(level, host, &Optimiser::finish_function);
  keep_only(module, find_needed(facts_, [](std::span<const SymbolId>) {}));
}

void Optimiser::for_each(std::span<const SymbolId> functions, const Host& host,
                         void (Optimiser::*work)(SymbolId, const Host&, Worker&)) {
  std::vector<size_t> sizes(functions.size());
  std::ranges::transform(functions, sizes.begin(), host.size_of);
  host.run_jobs(sizes, [&](unsigned worker, size_t job) {
    workers_[worker].scratch.reset();
    try {
      (this->*work)(functions[job], host, workers_[worker]);
    } catch (const InputError&) {
      throw;
    } catch (const Error& error) {
      throw Error(fmt::format("in function '{}': {}", facts_.module[functions[job]].name, error.what()),
                  error.is_refusal());
    }
  });
}

void Optimiser::prepare_function(SymbolId id, const Host& host, Worker& worker) {
  Summary& summary = facts_.summaries[id.index];
  summary.policy = &host.policy_for(id);
  Graph graph(worker.scratch);
  host.read(id, graph, worker.kept);
  Function function(facts_, id, graph, graph.source_map, worker.kept);
  prepare(function);
  summary.graph = function.save(worker.kept);
}

void Optimiser::finish_function(SymbolId id, const Host& /*host*/, Worker& worker) {
  Summary& summary = facts_.summaries[id.index];
  Graph graph(worker.scratch);
  append_graph(graph, *summary.graph);
  Function function(facts_, id, graph, summary.graph->source_map, worker.kept);
  finish(function, summary);
}

void Optimiser::read_function(SymbolId function, Graph& graph) const {
  const Graph& finished = *facts_.summaries[function.index].settled;
  append_graph(graph, finished);
  graph.source_map.subprogram = finished.source_map.subprogram;
  graph.source_map.locations.append(finished.source_map.locations);
  graph.source_map.records.append(finished.source_map.records);
}

size_t Optimiser::size_of(SymbolId function) const {
  constexpr size_t kBytesOfBitcode = 8;  // for a node, roughly
  return kBytesOfBitcode * facts_.summaries[function.index].settled->schedule.size();
}

}  // namespace tessera::optimise
