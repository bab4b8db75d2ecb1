// Checks that each reader of the flags gets those that its own rule made for it.
#pragma once

#include "machine/machine.h"

namespace tessera::check {

class FlagSources {
 public:
  // Right after selection.
  explicit FlagSources(const MachineFunction& function);

  // After any stage. One that lets an instruction stand in for a producer must say so, by MachineFunction::absorb.
  void check(const MachineFunction& function) const;

 private:
  Vec<u32> producers_;  // by the reader's reason
};

}  // namespace tessera::check
