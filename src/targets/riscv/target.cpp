#include "targets/riscv/target.h"

#include "finish/emit/short_calls.h"
#include "finish/late/hardening.h"
#include "targets/riscv/hooks.h"

namespace tessera::riscv {
namespace {

// Registers are always moved whole: see Target::keeps_whole_registers.
class Machine final : public MachineHooks {
 public:
  Inst copy(const MachineFunction& function, VRegInfo /*value*/, Reg to, Reg from) const override {
    return function.make(is_general(to) ? MV : FMV, {def(to), use(from)});
  }
  Inst spill(const MachineFunction& function, VRegInfo /*value*/, SlotId to, Reg from) const override {
    return function.make(is_general(from) ? STORE_i64_r : FSTORE_f64, {Operand::slot(to), number(0), use(from)});
  }
  Inst reload(const MachineFunction& function, VRegInfo /*value*/, Reg to, SlotId from) const override {
    return function.make(is_general(to) ? LD : FLOAD_f64, {def(to), Operand::slot(from), number(0)});
  }
  std::span<const Operand> slot_address(const MachineFunction& function, SlotId slot) const override {
    return function.make(kNop, {Operand::slot(slot), number(0)}).operands();
  }
  bool invert_branch(Inst& inst) const override {
    inst[0].imm ^= 1;
    return true;
  }
};

void trace(MachineFunction& function) { add_tracing(function, {.nop = NOP}); }

// The function must be short enough for a stub after it to be in reach. No instruction is longer than 32 bytes.
void shorten_calls(MachineFunction& function) {
  size_t count = function.info.policy.tracing.nops_after;
  for (const BlockId id : function.order)
    count += function.blocks[id].insts.size() + low_bits(function.blocks[id].align_log2);
  if (64 * count > kJumpReach || !function.info.statements.empty()) return;
  for (const BlockId id : function.order)
    for (Inst& inst : function.blocks[id].insts)
      if ((inst.opcode == CALL || inst.opcode == TAIL) && is_likely_near(function.info, SymbolId(inst[0].index)))
        inst.flags |= kIsNear;
}

constexpr TargetPass kPasses[] = {{"calls", Progress::Final, shorten_calls}, {"trace", Progress::Final, trace}};

}  // namespace

const Target& target() {
  static const Lp64d lowering;
  static const Machine machine;
  static const Target whole = [] {
    Target described = described_target();
    described.machine = &machine;
    described.setup = &setup_hooks();
    described.lowering = &lowering;
    described.frame = &frame_hooks();
    described.emit = &emit_hooks();
    described.passes = kPasses;
    described.keeps_whole_registers = true;
    return described;
  }();
  return whole;
}

std::span<const TargetEntry> entries() {
  static constexpr std::string_view kNames[] = {"riscv64"};
  static constexpr TargetEntry kEntries[] = {{"riscv64", kNames, target}};
  return kEntries;
}

}  // namespace tessera::riscv
