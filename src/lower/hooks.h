// What a target supplies to lowering: its CPUs, its calling conventions, and the code that no rule can describe.
#pragma once

#include <string>
#include <vector>

#include "lower/lowering.h"

namespace tessera {

class LoweringHooks {
 public:
  // For a module that states none, in the IR's syntax.
  virtual std::string_view data_layout() const = 0;

  // An empty `cpu` is the baseline and "native" is the host. `features` is a list such as "+bmi,-avx".
  virtual Features resolve_features(std::string_view cpu, std::string_view features,
                                    std::vector<std::string>& warnings) const = 0;

 protected:
  ~LoweringHooks() = default;
};

}  // namespace tessera
