// What tessera-validate reads: a line of JSON for the module, and one for each function. gen/validate/record.py gives
// the fields their names. The format is between those two, and may change with any release.
#pragma once

#include <string>

#include "machine/machine.h"
#include "machine/pass.h"

namespace tessera::explain {

std::string record_module(const Module& module, const Target& target, const CodeOptions& options,
                          std::span<const Neighbour> neighbours);

class FunctionRecord {
 public:
  // Lowering may change the source graph, so this comes first.
  FunctionRecord(const FunctionInfo& info, const Graph& source);

  void add(std::string_view pass, Progress progress, const MachineFunction& function);
  // With the hints of `info.debug`.
  std::string finish(const MachineFunction& function) const;

 private:
  const FunctionInfo& info_;
  const u32 source_nodes_;
  std::string source_;
  std::string stages_;
};

}  // namespace tessera::explain
