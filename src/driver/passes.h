// Every pass between reading a function and emitting it. A row here is all that a pass needs to get its dump, its
// timer, its checks and its column in the explorer.
#pragma once

#include <optional>
#include <vector>

#include "machine/machine.h"
#include "machine/pass.h"
#include "place/place.h"

namespace tessera {

// One function on its way. Each member is filled in by the pass that first needs it.
// The graphs and the placement are gone after selection, unless FunctionInfo::debug follows the function.
struct Job {
  Job(FunctionInfo& facts, Arena& graphs) : info(facts), source(graphs), lowered(graphs), machine(facts) {}

  FunctionInfo& info;
  bool aligns_by_hand = false;  // see `lower`
  Graph source;
  Graph lowered;
  std::optional<Placement> placement;
  MachineFunction machine;
};

// Just one of the two functions is set.
struct Pass {
  std::string_view name;
  Progress progress;  // of its result
  void (*run_on_code)(MachineFunction& function) = nullptr;
  void (*run_on_job)(Job& job) = nullptr;

  void run(Job& job) const { run_on_code != nullptr ? run_on_code(job.machine) : run_on_job(job); }
};

// Reading needs the module's reader, so the pipeline does that itself, under this row.
inline constexpr Pass kReading{"read", Progress::Source};
// The optimiser works on the whole module first. The pipeline then reads what that has left, under this row.
inline constexpr Pass kOptimising{"optimize", Progress::Source};

// In their order, after reading.
std::vector<Pass> passes_of(const Target& target);

}  // namespace tessera
