#include "driver/optimised_reader.h"

#include "driver/passes.h"
#include "driver/threads.h"
#include "ir/print.h"
#include "lower/float/float_hooks.h"
#include "lower/hooks.h"
#include "support/error.h"

namespace tessera {
namespace {

optimise::Host host_for(const Reader& input, const Target& target, const ModuleSetup& setup, const Options& options) {
  const unsigned threads = options.print_after.empty() ? options.threads : 1;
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
          .run_jobs = [threads](auto sizes, const auto& job) { run_jobs(sizes, count_workers(sizes, threads), job); },
          .most_workers = threads != 0
                              ? static_cast<unsigned>(std::min<size_t>(threads, input.module().globals.size() + 1))
                              : available_cores(),
          .floats_keep_their_bits = floats == nullptr,
          .widening_features = floats != nullptr ? floats->widening_features() : 0,
          .verifies = options.code.verify};
}

}  // namespace

OptimisedReader::OptimisedReader(Reader& input, const Target& target, const ModuleSetup& setup, const Options& options)
    : input_(input), optimiser_(input.module(), host_for(input, target, setup, options)) {}

}  // namespace tessera
