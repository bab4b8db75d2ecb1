// The frame's own unwind steps suit an exception index, which describes only calls. These hold at every instruction,
// but for those of a conditional epilogue.
#include "finish/frame/unwind.h"
#include "targets/arm/hooks.h"
#include "targets/arm/operands.h"
#include "targets/arm/target.h"

namespace tessera::arm {
namespace {

class StackFollower {
 public:
  StackFollower(const MachineFunction& function, bool is_frameless) : function_(function), out_(function.info.arena) {
    if (is_frameless) return;
    for (const Inst& step : function.steps_into_frame) note(step);
  }

  Vec<Inst> run(const MachineBlock& block) {
    bool is_leaving = false;
    for (const Inst& inst : block.insts) {
      const i64 growth = is_predicated(inst) ? 0 : growth_of(inst);
      if (growth < 0 && block.edges.empty() && !is_leaving) {
        is_leaving = true;
        out_.push_back(unwind::remember_state(function_));
      }
      if ((inst.opcode == PROBE_LOOP || inst.opcode == SHORT_PROBE_LOOP) && counts_from_sp_)
        out_.push_back(unwind::cfa(function_, reg::lr, depth_ + growth));
      out_.push_back(inst);
      if (inst.opcode == kUnwind) note(inst);
      if (growth != 0) follow(inst, growth, is_leaving);
    }
    if (is_leaving) out_.push_back(unwind::restore_state(function_));
    return out_;
  }

 private:
  void note(const Inst& inst) {
    const UnwindStep step = unwind::step_of(inst);
    if (step.kind == UnwindStep::Kind::Cfa) counts_from_sp_ = false;
    if (step.kind == UnwindStep::Kind::CfaOffset) depth_ = step.offset;
  }

  static i64 growth_of(const Inst& inst) {
    switch (inst.opcode) {
      case PUSH: return 4 * std::popcount<u64>(inst[0].imm);
      case POP: return -4 * std::popcount<u64>(inst[0].imm);
      case VPUSH: return 8 * inst[0].imm;
      case VPOP: return -8 * inst[0].imm;
      case PROBE_LOOP:
      case SHORT_PROBE_LOOP:
      case MOVE_STACK: return inst[1].imm;
      case LEA:
      case ADD_i: return inst[0].reg == reg::sp ? -inst[2].imm : 0;
      case SUB_i: return inst[0].reg == reg::sp ? inst[2].imm : 0;
      default: return 0;
    }
  }

  void follow(const Inst& inst, i64 growth, bool is_leaving) {
    depth_ += growth;
    const u64 popped = is_leaving && inst.opcode == POP ? inst[0].imm : 0;
    if (!counts_from_sp_ && (popped & unit(frame_pointer_for(function_.info.features))) != 0) {
      counts_from_sp_ = true;
      depth_ = function_.info.frame().home_bytes;
    }
    if (counts_from_sp_) out_.push_back(unwind::cfa(function_, reg::sp, depth_));
    for (u64 rest = popped & units(reg::r4, reg::lr); rest != 0; rest &= rest - 1)
      out_.push_back(unwind::restored(function_, static_cast<Reg>(std::countr_zero(rest))));
  }

  const MachineFunction& function_;
  Vec<Inst> out_;
  i64 depth_ = 0;
  bool counts_from_sp_ = true;
};

}  // namespace

void add_stack_steps(MachineFunction& function) {
  if (function.info.debug == nullptr || function.gives_reasons()) return;
  for (const BlockId id : function.order) {
    MachineBlock& block = function.blocks[id];
    block.insts = StackFollower(function, block.starts_frameless || id == function.order[0]).run(block);
  }
}

}  // namespace tessera::arm
