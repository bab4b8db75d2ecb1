// Why each instruction is there: the links of its reasons, and reasons for those that come after selection.
#pragma once

#include <map>

#include "explain/sources.h"

namespace tessera::explain {

class Reasons {
 public:
  Reasons(DebugTrail& trail, const Sources& sources) : trail_(trail), sources_(sources) {}

  // Each is called right after its pass.
  void note_selection(const MachineFunction& function);
  void note_virtual_code(const MachineFunction& function);  // after each pass until allocation
  void note_allocation(MachineFunction& function);
  void note_frame(MachineFunction& function);

  Links of(const Inst& inst) const;
  Links of(NodeId node) const;

 private:
  using Contents = std::map<Place, VReg>;

  void link_tiles(const MachineFunction& function);
  void link_constants(const MachineFunction& function);
  Links of(VReg value) const;
  void add(Inst& inst, Links links);
  void explain_move(Inst& inst, Contents& contents);

  DebugTrail& trail_;
  const Sources& sources_;
  std::vector<Links> by_reason_;
  std::vector<Links> by_node_;
  std::vector<Links> by_value_;
  Contents on_entry_;
  u32 own_slots_ = 0;  // how many there were before allocation
};

}  // namespace tessera::explain
