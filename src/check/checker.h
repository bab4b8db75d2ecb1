// What -verify-machineinstrs checks of one function's meaning, after each pass. The function's trail must give reasons.
#pragma once

#include <optional>

#include "check/accesses.h"
#include "check/flags.h"
#include "machine/pass.h"

namespace tessera::check {

class Checker {
 public:
  // Before placement.
  explicit Checker(const Graph& lowered) : accesses_(lowered) {}

  // The first call must come right after selection.
  void check(Progress progress, const MachineFunction& function);

 private:
  AccessOrder accesses_;
  std::optional<FlagSources> flags_;
};

}  // namespace tessera::check
