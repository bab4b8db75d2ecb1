// A kernel decodes and patches these sequences, so they are those that it knows from other compilers.
#include "targets/x86/hardening.h"

#include <algorithm>

#include "finish/late/hardening.h"
#include "support/error.h"
#include "targets/x86/encoder.h"
#include "targets/x86/lowering_hooks.h"

namespace tessera::TESSERA_MODE {
namespace {

constexpr unsigned kRegisterCount = kLongMode ? 16 : 8, kX87Registers = 8;
constexpr UnitMask kGeneralUnits = low_bits(kRegisterCount) & ~unit(reg::rsp);
constexpr UnitMask kVectorUnits = UnitMask{low_bits(kRegisterCount)} << index_of(reg::xmm0);

// No fewer than come back on the x87's stack.
unsigned stacked_results(const Module& module, Type type) {
  if (!type.is_composite())
    return type == kF80 || (!kLongMode && type.is_float()) ? std::min(2U, std::max(type.lanes(), 1U)) : 0;
  const CompositeType& aggregate = module.composite(type);
  unsigned count = 0;
  for (u64 i = 0; i < aggregate.count && i < kX87Registers; ++i) count += stacked_results(module, aggregate.member(i));
  return std::min(count, 2U);
}

class Hardener {
 public:
  explicit Hardener(MachineFunction& function)
      : function_(function),
        info_(function.info),
        asked_(info_.policy.hardening),
        cleared_(units_to_clear(function, kGeneralUnits, has(feature::sse2) ? kVectorUnits : 0)),
        out_(info_.arena) {}

  void run() {
    const bool clears_x87 = wants_x87_cleared();
    for (const BlockId id : function_.order) {
      out_ = Vec<Inst>(info_.arena);
      for (const Inst& inst : function_.blocks[id].insts) {
        if (info_.target[inst].is(InstInfo::kLeaves)) clear_registers(inst, clears_x87);
        add(inst);
      }
      function_.blocks[id].insts = out_;
    }
  }

 private:
  bool has(Features feature) const { return (info_.features & feature) != 0; }
  void emit(Opcode opcode, std::initializer_list<Operand> operands) {
    out_.push_back(function_.build(opcode, operands));
  }
  Operand routine(std::string_view name) const {
    return Operand::symbol(info_.add_local({.name = info_.arena.copy(name)}), 0, kCallVariant);
  }

  bool wants_x87_cleared() const {
    const Zeroing& zeroing = asked_.zeroing;
    if (!zeroing.is_on || zeroing.only_general || !has(feature::x87) || info_.global.attrs->naked) return false;
    const auto uses_x87 = [&](const Inst& inst) { return info_.target.inst_name(inst.opcode)[0] == 'F'; };
    return !zeroing.only_used || std::ranges::any_of(function_.order, [&](BlockId id) {
      return std::ranges::any_of(function_.blocks[id].insts, uses_x87);
    });
  }

  void clear_registers(const Inst& exit, bool clears_x87) {
    const bool returns = exit.count == 0 || exit[0].kind == Operand::Kind::Imm || exit.opcode == RET;
    const Type result = returns ? info_.module.composite(info_.global.type).members[0] : kVoid;
    for (const Opcode opcode : {FLDZ, FPOP})
      for (unsigned i = clears_x87 ? stacked_results(info_.module, result) : kX87Registers; i < kX87Registers; ++i)
        emit(opcode, {});
    for (const unsigned number : Units(cleared_ & ~named_units(info_.target, exit.operands())))
      emit(number < index_of(reg::xmm0) ? CLEAR : FZERO, {Operand::physical(static_cast<Reg>(number))});
  }

  void add(const Inst& inst) {
    const Opcode opcode = inst.opcode;
    if (opcode == CALL_GUARDED || opcode == TAIL_GUARDED || opcode == CALL_UNTRACKED || opcode == TAIL_UNTRACKED) {
      add_guarded(inst);
    } else if (opcode == RET && asked_.returns_by_thunk) {
      Vec<Operand> operands(info_.arena, {routine("__x86_return_thunk")});
      operands.append(inst.operands());
      replace(inst, TAIL, operands);
    } else if (opcode == RET_POP && asked_.returns_by_thunk) {
      unsupported("a return thunk is not supported where a function pops its arguments");
    } else {
      TESSERA_CHECK(!asked_.thunks_calls ||
                    (opcode != CALLI_r && opcode != CALLI_m && opcode != TAILI && opcode != TAILM));
      out_.push_back(inst);
    }
    if (needs_fence(out_.back())) emit(INT3, {});
  }

  bool needs_fence(const Inst& inst) const {
    const InstInfo& described = info_.target[inst];
    if (inst.opcode < kFirstOpcode || !described.is(InstInfo::kTerminator) || described.is(InstInfo::kConditional))
      return inst.opcode == LONG_JUMP && asked_.fences_jumps;
    const bool returns = inst.opcode == RET || described.operand_count == 0 || inst[0].kind == Operand::Kind::Imm;
    return returns ? asked_.fences_returns
                   : asked_.fences_jumps && inst.opcode != TAIL && inst.opcode != TAIL_RETPOLINE;
  }

  void replace(Inst inst, Opcode opcode, std::span<const Operand> operands) {
    inst.opcode = opcode;
    inst.data = info_.arena.copy(operands).data();
    inst.count = operands.size();
    out_.push_back(inst);
  }

  void add_guarded(const Inst& call) {
    const bool is_tail = info_.target[call].is(InstInfo::kLeaves);
    const std::span<Operand> operands = info_.arena.copy<Operand>(call.operands());
    Operand& callee = operands[0];
    // Some programs supply a thunk for this register alone.
    const bool is_external = asked_.thunks_calls && asked_.has_external_thunks;
    if (kLongMode && is_external && is_free_at_call(info_, call, reg::r11)) {
      emit(word::kMove, {Operand::physical(reg::r11), callee});
      callee = Operand::physical(reg::r11);
    }
    if (const std::optional<u32> type_id = info_.sites[call.site - 1].type_id) check_type(call, callee, *type_id);
    if (!asked_.thunks_calls) return out_.push_back(call);
    if (!is_external) return replace(call, is_tail ? TAIL_RETPOLINE : CALL_RETPOLINE, operands);
    if (asked_.pads_thunk_calls && callee.reg >= reg::r8) emit(CODE_SEGMENT, {});
    std::string name = "__x86_indirect_thunk_";
    print_register(callee.reg, kWord, name);
    callee = routine(name);
    replace(call, is_tail ? TAIL : CALL, operands);
  }

  void check_type(const Inst& call, const Operand& callee, u32 type_id) {
    const Reg scratch = callee.reg == reg::r10 ? reg::r11 : reg::r10;
    if (!kLongMode || is_windows(info_) || !is_free_at_call(info_, call, scratch))
      unsupported("the operand bundle \"kcfi\" is not supported on this target, or with this convention");
    const auto number = Operand::immediate;
    const i64 distance = sizeof type_id + info_.policy.tracing.nops_before;
    emit(CHECK_TYPE, {Operand::physical(scratch),
                      number(static_cast<i32>(-stated_type(type_id))),
                      callee,
                      {},
                      number(1),
                      number(-distance),
                      number(0)});
    out_.push_back(listed(function_, CodeList::FailedChecks));
    emit(UD2, {});
  }

  MachineFunction& function_;
  FunctionInfo& info_;
  const Hardening& asked_;
  UnitMask cleared_;
  Vec<Inst> out_;
};

}  // namespace

u32 stated_type(u32 type_id) {
  for (const u32 mark : {0xFA1E0FF3, 0xFB1E0FF3})
    if (type_id == mark || type_id == -mark) return type_id + 1;
  return type_id;
}

void harden(MachineFunction& function) {
  if (function.info.policy.hardening.is_on) Hardener(function).run();
}

}  // namespace tessera::TESSERA_MODE
