// The ways out of a function that are no plain calls and returns: an interrupt handler's, and those to non-secure code.
//
// Non-secure code must find nothing of the secure state in a register or a flag, other than its arguments or results.
// Each is overwritten with the address that it is told anyway. Nor is that code trusted to keep any register.
#include "support/error.h"
#include "targets/arm/hooks.h"
#include "targets/arm/operands.h"

namespace tessera::arm {
namespace {

constexpr i64 kAllFlags = 0x800, kAllFlagsAndGe = 0xC00;  // as MSR_M names them
constexpr i64 kFloatStatus = 1, kFloatExceptions = 0x9F, kFloatConditions = 0xF0000000;
constexpr i64 kLazySaveBytes = 136;

i64 interrupt_lead(const FunctionInfo& info) {
  const std::string_view kind = info.global.attrs->find("interrupt").value_or("");
  if (is_thumb1(info)) unsupported("an interrupt handler in Thumb-1 is not supported, other than on Cortex-M");
  if (kind == "SWI" || kind == "UNDEF") return 0;
  if (!kind.empty() && kind != "IRQ" && kind != "FIQ" && kind != "ABORT")
    unsupported("the kind of interrupt '{}' is not supported", kind);
  return 4;
}

class Gateways {
 public:
  explicit Gateways(MachineFunction& function) : function_(function), info_(function.info), out_(info_.arena) {}

  void run(MachineBlock& block) {
    out_ = Vec<Inst>(info_.arena);
    for (const Inst& inst : block.insts) {
      if (inst.site != 0 && info_.sites[inst.site - 1].is_non_secure) {
        call(inst);
      } else if (inst.opcode == RET && info_.policy.entrance == Entrance::NonSecureCall) {
        leave(inst);
      } else if (inst.opcode == RET && info_.policy.entrance == Entrance::Interrupt && !has(info_, feature::mclass)) {
        replace(inst, RETURN_FROM, {number(interrupt_lead(info_))});
      } else {
        out_.push_back(inst);
      }
    }
    block.insts = out_;
  }

 private:
  void emit(Opcode opcode, std::initializer_list<Operand> operands) {
    out_.push_back(function_.build(opcode, operands));
  }
  void replace(Inst inst, Opcode opcode, std::initializer_list<Operand> first) {
    Vec<Operand> operands(info_.arena, first);
    operands.append(inst.operands().subspan(info_.target[inst].operand_count));
    inst.opcode = opcode;
    inst.count = operands.size();
    inst.data = operands.data();
    out_.push_back(inst);
  }
  void copy(Reg to, Reg from) { emit(MOV, {def(to), use(from)}); }
  void move_stack(i64 by) { emit(LEA, {def(reg::sp), use(reg::sp), number(by)}); }

  // It changes r12 first, which is among them.
  void clear(UnitMask which, Reg known) {
    if (has(info_, feature::fpregs)) {
      emit(VMRS, {def(reg::r12), number(kFloatStatus)});
      for (const i64 bits : {kFloatExceptions, kFloatConditions})
        emit(BIC_i, {def(reg::r12), use(reg::r12), number(bits)});
      emit(VMSR, {number(kFloatStatus), use(reg::r12)});
    }
    for (which &= has(info_, feature::fpregs) ? ~UnitMask{0} : units(reg::r0, reg::r12); which != 0;
         which &= which - 1) {
      const auto reg = static_cast<Reg>(std::countr_zero(static_cast<u64>(which)));
      emit(is_general(reg) ? MOV : FROMBITS, {def(reg), use(known)});
    }
    emit(MSR_M, {number(has(info_, feature::dsp) ? kAllFlagsAndGe : kAllFlags), use(known)});
  }

  void leave(const Inst& exit) {
    const UnitMask changed = units(reg::r0, reg::r3) | unit(reg::r12) | units(reg::s0, reg::s15);
    clear(changed & ~units_of(exit, false), reg::lr);
    replace(exit, BXNS, {});
  }

  // The callee's address goes to r4, with its low bit clear.
  void call(const Inst& inst) {
    if (inst.opcode != BLX || info_.is_invoke(inst.site))
      unsupported("a non-secure call that is direct, or that may throw, is not supported");
    const bool has_floats = has(info_, feature::fpregs), is_narrow = is_thumb1(info_);
    const Operand kept = number(units(reg::r4, is_narrow ? reg::r7 : reg::r11));
    UnitMask arguments = 0;
    for (const Reg reg : info_.sites[inst.site - 1].uses) arguments |= info_.target[reg].units;
    copy(reg::r12, inst[0].reg);
    emit(PUSH, {kept});
    if (is_narrow) {
      for (unsigned i = 0; i < 4; ++i) copy(register_after(reg::r4, i), register_after(reg::r8, i));
      emit(PUSH, {kept});
      copy(reg::r4, reg::r12);
      for (const i64 kind : {kRight, kLeft}) emit(SHIFTS, {def(reg::r4), use(reg::r4), number(kind), number(1)});
    } else {
      emit(BIC_i, {def(reg::r4), use(reg::r12), number(1)});
      has_floats ? save_floats() : (move_stack(-kLazySaveBytes), emit(VLSTM, {}));
    }
    clear((units(reg::r0, reg::r12) | units(reg::s0, reg::s31)) & ~unit(reg::r4) & ~arguments, reg::r4);
    replace(inst, BLXNS, {use(reg::r4)});
    if (is_narrow) {
      emit(POP, {kept});
      for (unsigned i = 0; i < 4; ++i) copy(register_after(reg::r8, i), register_after(reg::r4, i));
    } else {
      has_floats ? restore_floats() : (emit(VLLDM, {}), move_stack(kLazySaveBytes));
    }
    emit(POP, {kept});
  }

  void save_floats() {
    emit(VPUSH, {number(8)});
    emit(VMRS, {def(reg::r5), number(kFloatStatus)});
    emit(PUSH, {number(units(reg::r4, reg::r5))});
  }
  void restore_floats() {
    emit(POP, {number(units(reg::r4, reg::r5))});
    emit(VMSR, {number(kFloatStatus), use(reg::r5)});
    emit(VPOP, {number(8)});
  }

  MachineFunction& function_;
  const FunctionInfo& info_;
  Vec<Inst> out_;
};

}  // namespace

void guard_gateways(MachineFunction& function) {
  if (function.info.policy.entrance == Entrance::Call && !has(function.info, feature::security)) return;
  for (const BlockId id : function.order) Gateways(function).run(function.blocks[id]);
}

}  // namespace tessera::arm
