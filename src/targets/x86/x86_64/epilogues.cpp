#include "targets/x86/x86_64/epilogues.h"

#include <algorithm>
#include <utility>

#include "mode.h"

namespace tessera::x86 {
namespace {

// The unwinder tells the end of an epilogue from any other indirect jump by a prefix that has no other effect.
void mark_leaving_jump(Inst& inst) {
  if (inst.opcode == TAILI) inst.opcode = TAILI_MARKED;
  if (inst.opcode == TAILM) inst.opcode = TAILM_MARKED;
}

bool may_start_epilogue(const Inst& inst) {
  return inst.opcode == kJump || inst.opcode == kInlineAsm ||
         ((inst.opcode == word::kAdd || inst.opcode == word::kAddress) && inst[0].reg == reg::rsp);
}

}  // namespace

void set_epilogues_apart(MachineFunction& function) {
  for (const BlockId id : function.order) {
    if (Vec<Inst>& insts = function.blocks[id].insts; !insts.empty()) mark_leaving_jump(insts.back());
    if (!function.info.global.personality && id != function.order.back()) continue;
    const Vec<Inst> old = std::exchange(function.blocks[id].insts, Vec<Inst>(function.info.arena));
    for (const Inst& inst : old) {
      function.blocks[id].insts.push_back(inst);
      const bool is_call = inst.opcode == CALL || inst.opcode == CALLI_r || inst.opcode == CALLI_m;
      if (!is_call) continue;
      const Inst* next = std::find_if(&inst + 1, old.end(), [](const Inst& each) { return each.opcode > kUndefined; });
      if (next == old.end() || (function.info.global.personality && may_start_epilogue(*next)))
        function.blocks[id].insts.push_back(function.make(NOP, {}));
    }
  }
}

}  // namespace tessera::x86
