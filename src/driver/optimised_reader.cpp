#include "driver/optimised_reader.h"

#include "driver/passes.h"
#include "driver/threads.h"
#include "ir/print.h"
#include "lower/float/float_hooks.h"
#include "lower/hooks.h"
#include "support/error.h"

namespace tessera {
namespace {

// Enough for any choice of the functions.
unsigned count_most_workers(const Reader& input, unsigned wanted) {
  const Module& module = input.module();
  std::vector<size_t> sizes;
  for (SymbolId id(0); id.index < module.globals.size(); ++id.index)
    if (module[id].kind == Global::Kind::Function && module[id].defined) sizes.push_back(input.function_size(id));
  return count_workers(sizes, wanted);
}

optimise::Host host_for(const Reader& input, const Target& target, const ModuleSetup& setup, const Options& options) {
  const unsigned threads = options.print_after.empty() ? options.threads : 1;
  const unsigned most_workers = count_most_workers(input, threads);
  const FloatHooks* floats = target.lowering->floats;
  const auto read = [&input, &options](SymbolId function, Graph& graph, Arena& kept) {
    input.read_function(function, graph, kept);
    if (options.prints_after(kReading.name))
      options.log(fmt::format("*** {} after {}\n{}\n", input.module()[function].name, kReading.name,
                              print_graph(graph, input.module())));
  };
  return {.read = read,
          .size_of = [&input](SymbolId function) { return input.function_size(function); },
          .policy_for = [&setup](SymbolId function) -> const Policy& { return setup.policy_for(function); },
          .run_jobs =
              [threads, most_workers](auto sizes, const auto& job) {
                run_jobs(sizes, std::min(count_workers(sizes, threads), most_workers), job);
              },
          .most_workers = most_workers,
          .floats_keep_their_bits = floats == nullptr,
          .widening_features = floats != nullptr ? floats->widening_features() : 0,
          .verifies = options.code.verify};
}

}  // namespace

OptimisedReader::OptimisedReader(Reader& input, const Target& target, const ModuleSetup& setup, const Options& options)
    : input_(input), optimiser_(input.module(), host_for(input, target, setup, options)) {}

}  // namespace tessera
