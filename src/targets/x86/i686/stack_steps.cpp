// A callee that pops its arguments, and the call that finds the global offset table, move the stack pointer. It is put
// back at once. The unwind steps follow that, and the pushes of arguments.
#include "finish/frame/unwind.h"
#include "targets/x86/i686/hooks.h"

namespace tessera::i686 {
namespace {

class StackFollower {
 public:
  StackFollower(const MachineFunction& function, bool is_frameless) : function_(function), out_(function.info.arena) {
    if (is_frameless) return;
    for (const Inst& step : function.steps_into_frame) note(unwind::step_of(step));
  }

  Vec<Inst> run(const MachineBlock& block) {
    const FunctionInfo& info = function_.info;
    for (const Inst& inst : block.insts) {
      out_.push_back(inst);
      if (inst.opcode == kUnwind) note(unwind::step_of(inst));
      if (inst.opcode == FIND_TABLE && counts_from_esp_) find_table(out_.pop_back());
      if (inst.site == 0 || inst.opcode == kInlineAsm) continue;
      if (!info.target[inst].is(InstInfo::kLeaves))
        if (const std::optional<u32> raised = push_arguments(function_, block, out_)) follow_pushes(*raised);
      take_back(info.sites[inst.site - 1].popped_bytes);
    }
    return out_;
  }

 private:
  void note(const UnwindStep& step) {
    using Kind = UnwindStep::Kind;
    if (step.kind == Kind::Cfa || step.kind == Kind::CfaRegister) counts_from_esp_ = step.reg == index_of(reg::rsp);
    if (step.kind == Kind::Cfa || step.kind == Kind::CfaOffset) depth_ = step.offset;
  }

  void step(i64 beyond) {
    if (!counts_from_esp_) return;
    out_.push_back(unwind::cfa_offset(function_, depth_ + beyond));
    out_.back().flags = Inst::kPassing;
  }

  void find_table(const Inst& whole) {
    const u32 first = out_.size();
    out_.push_back(function_.make(CALL_NEXT, {}));
    step(kWord);
    out_.push_back(function_.make(POP, {whole[0]}));
    step(0);
    out_.push_back(function_.build(ADD_TABLE, {whole[0], whole[0], whole[1]}));
    for (Inst& part : out_.slice(first, out_.size() - first)) function_.absorb(part, whole);
  }

  void follow_pushes(u32 first) {
    const std::span<const Inst> insts = function_.info.arena.copy<Inst>(out_.slice(first, out_.size() - first));
    out_.resize(first);
    i64 raised = insts[0][2].imm;
    for (const Inst& inst : insts) {
      out_.push_back(inst);
      const bool pushes = inst.opcode == PUSH || inst.opcode == PUSH_NUMBER || inst.opcode == PUSH_MEMORY;
      raised -= pushes ? kWord : 0;
      if (pushes || &inst == insts.data()) step(-raised);
    }
  }

  void take_back(i64 bytes) {
    if (bytes == 0) return;
    step(-bytes);
    const Operand esp = Operand::physical(reg::rsp);
    out_.push_back(function_.build(word::kSubtract, {esp, esp, Operand::immediate(bytes)}));
    step(0);
  }

  const MachineFunction& function_;
  Vec<Inst> out_;
  i64 depth_ = kWord;
  bool counts_from_esp_ = true;
};

}  // namespace

void add_stack_steps(MachineFunction& function) {
  for (const BlockId id : function.order) {
    MachineBlock& block = function.blocks[id];
    block.insts = StackFollower(function, block.starts_frameless || id == function.order[0]).run(block);
  }
}

}  // namespace tessera::i686
