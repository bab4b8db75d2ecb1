// Which registers and slots hold which values, from one instruction of the final code to the next.
#pragma once

#include "debug/available.h"
#include "machine/target.h"

namespace tessera::debug {

// A set of values that may hold more than was put in.
using ValueMask = u64;
constexpr ValueMask mask_of(VReg value) { return u64{1} << value.index % 64; }

class Places {
 public:
  explicit Places(const MachineFunction& function);

  // None if the lowered node never has a register.
  VReg value_of(NodeId node) const;
  VReg frame() const { return VReg(function_.vregs.size()); }  // at kFramePlace
  // The place that is likely to hold it longest, if any does.
  Place find(VReg value) const;

  void enter(BlockId block);
  // An instruction's two halves: what it destroys, and then what it leaves.
  void destroy(const Inst& inst);
  void complete(const Inst& inst) { apply(inst.note); }
  size_t size() const { return held_.size(); }

  ValueMask moved = 0;  // those that have come into being or have lost a place

 private:
  VReg canonical(VReg value) const;
  Facts at_entry();
  void start(BlockId block, Facts facts);
  void apply(u32 note);
  void put(Place place, VReg value);
  void clobber(UnitMask units);
  template <class Predicate>
  void forget(Predicate is_gone);

  const MachineFunction& function_;
  const Target& target_;
  const DebugTrail& trail_;
  Table<VReg, VReg> names_;
  Table<BlockId, Facts> starts_;
  Vec<Fact> held_;    // a place and its value
  Vec<VReg> copied_;  // by effect of the current instruction: what its source held
};

}  // namespace tessera::debug
