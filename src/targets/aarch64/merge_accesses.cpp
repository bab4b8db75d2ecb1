// The loads and stores that can be paired, or can step their base.
#include "finish/late/transfers.h"
#include "targets/aarch64/hooks.h"
#include "targets/aarch64/operands.h"
#include "targets/aarch64/target.h"

namespace tessera::aarch64 {
namespace {

static_assert(STP_i32_ri == STP_i32_rr + 1 && STP_i32_ir == STP_i32_rr + 2 && STP_i32_ii == STP_i32_rr + 3);

constexpr StructureForms kStructures[] = {{LD2_v16i8, LD2_STEP_v16i8, 2}, {ST2_v16i8, ST2_STEP_v16i8, 2},
                                          {LD3_v16i8, LD3_STEP_v16i8, 3}, {ST3_v16i8, ST3_STEP_v16i8, 3},
                                          {LD4_v16i8, LD4_STEP_v16i8, 4}, {ST4_v16i8, ST4_STEP_v16i8, 4}};

class Forms final : public TransferForms {
 public:
  Transfer as_transfer(const Inst& inst) const override {
    const auto of = [&](bool is_load, i64 bytes, Opcode pair, Opcode step) -> Transfer {
      const Operand* address = &inst[is_load ? 1 : 0];
      if (address[kIndex].kind != Operand::Kind::None || address[kDisplacement].kind != Operand::Kind::Imm) return {};
      return {&inst[is_load ? 0 : inst.count - 1],
              address[kBase].reg,
              address[kDisplacement].imm,
              bytes,
              is_load,
              pair,
              step};
    };
    switch (inst.opcode) {
      case LDRZ_i8: return of(true, 1, kNop, LDR_STEP_i8);
      case LDRZ_i16: return of(true, 2, kNop, LDR_STEP_i16);
      case LDR_i32: return of(true, 4, LDP_i32, LDR_STEP_i32);
      case LDR_i64: return of(true, 8, LDP_i64, LDR_STEP_i64);
      case LDRF_f32: return of(true, 4, LDP_f32, LDR_STEP_f32);
      case LDRF_f64: return of(true, 8, LDP_f64, LDR_STEP_f64);
      case LDRF_f128: return of(true, 16, LDP_f128, LDR_STEP_f128);
      case STR_i8_r: return of(false, 1, kNop, STR_STEP_i8);
      case STR_i16_r: return of(false, 2, kNop, STR_STEP_i16);
      case STR_i32_r: return of(false, 4, STP_i32_rr, STR_STEP_i32);
      case STR_i64_r: return of(false, 8, STP_i64_rr, STR_STEP_i64);
      case STR_i8_i: return of(false, 1, kNop, kNop);
      case STR_i16_i: return of(false, 2, kNop, kNop);
      case STR_i32_i: return of(false, 4, STP_i32_rr, kNop);
      case STR_i64_i: return of(false, 8, STP_i64_rr, kNop);
      case STRF_f32: return of(false, 4, STPF_f32, STR_STEP_f32);
      case STRF_f64: return of(false, 8, STPF_f64, STR_STEP_f64);
      case STRF_f128: return of(false, 16, STPF_f128, STR_STEP_f128);
      default: return as_structure_transfer(target(), inst, kStructures);
    }
  }

  std::optional<Inst> pair(const MachineFunction& function, const Transfer& low, const Transfer& high) const override {
    if (!fits_signed(low.offset / low.bytes, 7)) return std::nullopt;
    if (low.is_load) return function.build(low.pair, {*low.value, *high.value, use(low.base), number(low.offset)});
    const Opcode opcode = low.pair + (low.is_zero() ? 2 : 0) + (high.is_zero() ? 1 : 0);
    return function.build(opcode, {use(low.base), number(low.offset), *low.value, *high.value});
  }

  i64 step(const Inst& inst) const override {
    const bool fits =
        inst.opcode == ADDI_i64 && inst[0].reg == inst[1].reg && inst[0].reg != reg::sp && fits_signed(inst[2].imm, 9);
    return fits ? inst[2].imm : 0;
  }
};

}  // namespace

void merge_accesses(MachineFunction& function) { merge_transfers(function, Forms()); }

}  // namespace tessera::aarch64
