#include "finish/finish.h"
#include "machine/target.h"

namespace tessera {

void rewrite_instructions(MachineFunction& function) {
  const Target& target = function.info.target;
  for (const BlockId id : function.order) {
    Vec<Inst>& insts = function.blocks[id].insts;
    bool flags_live = false;
    for (size_t i = insts.size(); i-- > 0;) {
      const InstInfo& described = target[insts[i]];
      const Inst before = insts[i];
      if (before.opcode == kFreeze) insts[i] = {};
      target.rewrite(function, insts[i], flags_live);
      function.inherit(insts[i], before);
      flags_live = described.is(InstInfo::kReadsFlags) || (flags_live && !described.is(InstInfo::kWritesFlags));
    }
  }
}

}  // namespace tessera
