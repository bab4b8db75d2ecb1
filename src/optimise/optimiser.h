// The optimiser: from IR as a front end leaves it, to the graphs that lowering then takes in its place.
//
// 1. Each function that may be needed is read and prepared, in waves outwards from what the module exports.
// 2. A search of the call graph gives each a level above those of its callees, leaving out the calls that close a
// cycle.
// 3. The functions of each level are finished together, and may inline and learn from those of lower levels.
// 4. What nothing needs any more becomes a declaration.
//
// No decision depends on a function that another job may be working on, so the result is the same on any number of
// threads.
#pragma once

#include <deque>
#include <functional>

#include "optimise/module_facts.h"

namespace tessera::optimise {

// What the optimiser needs from whoever runs it.
struct Host {
  using Job = std::function<void(unsigned worker, size_t job)>;

  std::function<void(SymbolId function, Graph& graph, Arena& kept)> read;
  std::function<size_t(SymbolId function)> size_of;  // in bytes of input
  std::function<const Policy&(SymbolId function)> policy_for;
  // Runs a job for each of these sizes. Workers are numbered below `most_workers`.
  std::function<void(std::span<const size_t> sizes, const Job& job)> run_jobs;
  unsigned most_workers = 1;
  bool floats_keep_their_bits = true;
  Features widening_features = 0;
  bool verifies = false;
};

class Optimiser {
 public:
  // Does all the work. An error names its function.
  Optimiser(Module& module, const Host& host);

  // Fills an empty graph with a function that the module still defines.
  void read_function(SymbolId function, Graph& graph) const;
  size_t size_of(SymbolId function) const;  // as Host::size_of would count it

 private:
  struct Worker {
    Arena scratch, kept;
  };

  void for_each(std::span<const SymbolId> functions, const Host& host,
                void (Optimiser::*work)(SymbolId, const Host&, Worker&));
  void prepare_function(SymbolId id, const Host& host, Worker& worker);
  void finish_function(SymbolId id, const Host& host, Worker& worker);

  ModuleFacts facts_;
  std::deque<Worker> workers_;
};

}  // namespace tessera::optimise
