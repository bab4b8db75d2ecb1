#include "targets/aarch64/hooks.h"
#include "targets/aarch64/operands.h"

namespace tessera::aarch64 {
namespace {

struct Moves {
  Opcode copy, load, store;
};

Moves moves_for(u8 bytes, Reg reg) {
  if (is_general(reg)) return bytes > 4 ? Moves{MOV_i64, LDR_i64, STR_i64_r} : Moves{MOV_i32, LDR_i32, STR_i32_r};
  if (bytes > 8) return {VMOV, LDRF_f128, STRF_f128};
  return bytes > 4 ? Moves{FMOV, LDRF_f64, STRF_f64} : Moves{FMOV, LDRF_f32, STRF_f32};
}

constexpr Operand kZero{.kind = Operand::Kind::Imm};

class Machine final : public MachineHooks {
 public:
  Inst copy(const MachineFunction& function, VRegInfo value, Reg to, Reg from) const override {
    return function.make(moves_for(value.bytes, to).copy, {def(to), use(from)});
  }

  Inst spill(const MachineFunction& function, VRegInfo value, SlotId to, Reg from) const override {
    return function.make(moves_for(value.bytes, from).store, {Operand::slot(to), kZero, {}, kZero, use(from)});
  }

  Inst reload(const MachineFunction& function, VRegInfo value, Reg to, SlotId from) const override {
    return function.make(moves_for(value.bytes, to).load, {def(to), Operand::slot(from), kZero, {}, kZero});
  }

  std::span<const Operand> slot_address(const MachineFunction& function, SlotId slot) const override {
    return function.make(kNop, {Operand::slot(slot), kZero, {}, kZero}).operands();
  }

  bool invert_branch(Inst& inst) const override {
    inst[0].imm ^= 1;
    return true;
  }
};

}  // namespace

const MachineHooks& machine_hooks() {
  static const Machine hooks;
  return hooks;
}

}  // namespace tessera::aarch64
