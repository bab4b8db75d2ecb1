// Reads CPU names, feature strings and other attributes once for a module, so that a function pays nothing for them.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "machine/policy.h"
#include "machine/target.h"

namespace tessera {

class ModuleSetup {
 public:
  ModuleSetup(const Module& module, const Target& target, const CodeOptions& options);

  // Unknown CPUs and features, each named once.
  const std::vector<std::string>& warnings() const { return warnings_; }

  // All that some function has.
  Features features() const { return features_; }

  // By global; empty if no function uses them.
  std::span<const Neighbour> neighbours() const { return neighbours_; }

  // Of a function that the module defines.
  const Policy& policy_for(SymbolId function) const { return *policy_of_[function.index]; }

 private:
  std::deque<Policy> policies_;
  std::vector<const Policy*> policy_of_;  // by global
  std::vector<std::string> warnings_;
  std::vector<Neighbour> neighbours_;
  Features features_ = 0;
};

}  // namespace tessera
