// Fences, checks of callees' types and the clearing of registers, in code that is otherwise finished.
#include "finish/late/hardening.h"

#include "support/error.h"
#include "targets/aarch64/hooks.h"
#include "targets/aarch64/operands.h"

namespace tessera::aarch64 {
namespace {

class Hardener {
 public:
  explicit Hardener(MachineFunction& function)
      : function_(function), info_(function.info), asked_(info_.policy.hardening), out_(info_.arena) {
    const bool has_vectors = (info_.features & feature::neon) != 0;
    cleared_ = units_to_clear(function, units(reg::x0, reg::x17), has_vectors ? units(reg::d0, reg::d31) : 0);
  }

  void run() {
    for (const BlockId id : function_.order) {
      out_ = Vec<Inst>(info_.arena);
      for (const Inst& inst : function_.blocks[id].insts) add(inst);
      function_.blocks[id].insts = out_;
    }
  }

 private:
  void emit(Opcode opcode, std::initializer_list<Operand> operands) {
    out_.push_back(function_.build(opcode, operands));
  }

  void add(Inst inst) {
    if (info_.target[inst].is(InstInfo::kLeaves)) clear_registers(inst);
    if (inst.site != 0 && info_.sites[inst.site - 1].type_id) check_type(inst[0], *info_.sites[inst.site - 1].type_id);
    if (inst.opcode == CALL_GUARDED && asked_.thunks_calls) inst.opcode = CALL_FENCED;
    out_.push_back(inst);
    const Opcode opcode = inst.opcode;
    const bool jumps = opcode == BR || opcode == TAILR || opcode == TAIL_GUARDED || opcode == TAIL_TO_MARK;
    if (jumps ? asked_.fences_jumps : opcode == RET && asked_.fences_returns) emit(SPECULATION_FENCE, {});
  }

  void clear_registers(const Inst& exit) {
    for (const unsigned each : Units(cleared_ & ~named_units(info_.target, exit.operands()))) {
      const auto reg = static_cast<Reg>(each);
      if (is_general(reg))
        emit(MOVI_i64, {def(reg), number(0)});
      else
        emit(FZERO, {def(reg)});
    }
  }

  void check_type(const Operand& callee, u32 type_id) {
    const i64 offset = -4 * (i64{info_.policy.tracing.nops_before} + 1);
    if (!fits_signed(offset, 9))
      unsupported("the operand bundle \"kcfi\" is not supported with so long a patchable prefix");
    emit(LDR_i32, {def(reg::x16), use(callee.reg), number(offset), {}, number(0)});
    emit(CHECK_TYPE, {number(type_id & 0xffff), number(type_id >> 16), number(number_of(callee.reg))});
  }

  MachineFunction& function_;
  const FunctionInfo& info_;
  const Hardening& asked_;
  UnitMask cleared_;
  Vec<Inst> out_;
};

}  // namespace

void harden(MachineFunction& function) {
  if (function.info.policy.hardening.is_on) Hardener(function).run();
}

}  // namespace tessera::aarch64
