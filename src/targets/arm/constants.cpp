// How each constant and address is made, once registers and frames are settled: by instructions, or from a literal.
//
// Until here they have all left the flags alone, and in Thumb-1 a slot has had any offset and a value any register.
// What takes their place may change the flags only where those are dead, and moves up to such a place if it can.
#include <algorithm>

#include "support/error.h"
#include "targets/arm/hooks.h"
#include "targets/arm/operands.h"

namespace tessera::arm {
namespace {

constexpr i64 kWordBytes = 4, kStackReach = 1020, kLargestByte = 255;

// The two halves of an address hold its addend, which for a label is its place in the function.
bool fits_in_halves(const FunctionInfo& info, const Operand& symbol) {
  const SymbolId id(symbol.index);
  const bool is_label = info.module.is_global(id) ? info.module[id].kind == Global::Kind::Label
                                                  : info.local(id).kind == LocalSymbol::Kind::Label;
  return !is_label && fits_signed(symbol.imm, 16);
}

// LITERAL, SYMBOL, ENTRY and ABSOLUTE have the same operands.
void choose_address(const FunctionInfo& info, Inst& inst) {
  const bool is_static = inst.opcode == ABSOLUTE || (inst.opcode == SYMBOL && inst[1].variant == variant::none &&
                                                     info.options.relocation == Relocation::Static);
  if (has(info, feature::execute_only)) {
    if (!is_static) unsupported("thread-local storage is not supported in execute-only code");
    inst.opcode = ABSOLUTE;
  } else if (is_static) {
    const bool has_halves =
        has(info, feature::movt | feature::wide_set) && !info.opt_size && fits_in_halves(info, inst[1]);
    inst.opcode = has_halves ? ABSOLUTE : LITERAL;
  }
}

bool is_address(const Inst& inst) {
  return inst.opcode == LITERAL || inst.opcode == SYMBOL || inst.opcode == ENTRY || inst.opcode == ABSOLUTE;
}

void choose_wide_number(const MachineFunction& function, Inst& inst) {
  const FunctionInfo& info = function.info;
  const Making making = making_of(inst[1].imm, is_thumb(info));
  const bool is_made = making == Making::Half     ? has(info, feature::v6t2)
                       : making == Making::Halves ? has(info, feature::movt) && !info.opt_size
                                                  : true;
  if (is_made || (has(info, feature::execute_only | feature::movt))) return;
  if (has(info, feature::execute_only)) unsupported("execute-only code is not supported on this CPU");
  const Inst made = function.make(NUMBER, {inst[0], inst[1], number(0)});
  inst.opcode = made.opcode, inst.count = made.count, inst.data = made.data;
}

// Of a load or a store; else zero.
i64 bytes_accessed(const Inst& inst) {
  switch (inst.opcode) {
    case LDR:
    case STR_i32: return 4;
    case LDRZ_i16:
    case STR_i16: return 2;
    case LDRZ_i8:
    case STR_i8: return 1;
    default: return 0;
  }
}

bool holds(i64 bytes, Reg base, i64 offset) {
  return base == reg::sp ? bytes == kWordBytes && (offset & ~kStackReach) == 0 : (offset & ~(31 * bytes)) == 0;
}

class Narrower {
 public:
  explicit Narrower(MachineFunction& function)
      : function_(function), info_(function.info), out_(info_.arena), is_live_(info_.arena) {}

  void run(MachineBlock& block) {
    const std::span<const Inst> insts = block.insts;
    find_live_flags(insts);
    out_ = Vec<Inst>(info_.arena);
    out_.reserve(insts.size() + 4);
    u32 quiet = 0;  // the latest place in `out_` where the flags are dead
    for (size_t i = 0; i < insts.size(); ++i) {
      const u32 first = out_.size();
      if (!is_live_[i]) quiet = first;
      rest_ = insts.subspan(i);
      const bool moves_up = is_live_[i] && insts[i].opcode == MOVI && may_move_up(insts[i][0].reg, quiet);
      may_change_flags_ = !is_live_[i] || moves_up;
      if (!mend(insts[i])) {
        out_.push_back(insts[i]);
        continue;
      }
      for (Inst& made : out_.slice(first, out_.size() - first)) made.origin = insts[i].origin;
      out_.back().note = insts[i].note;
      if (!moves_up) continue;
      std::rotate(out_.begin() + quiet, out_.begin() + first, out_.end());
      quiet += out_.size() - first;
    }
    block.insts = out_;
  }

 private:
  // Before each instruction.
  void find_live_flags(std::span<const Inst> insts) {
    is_live_.resize(insts.size());
    bool is_live = false;
    for (size_t i = insts.size(); i-- > 0;) {
      const InstInfo& described = info_.target[insts[i]];
      is_live_[i] = is_live = described.is(InstInfo::kReadsFlags) || (is_live && !described.is(InstInfo::kWritesFlags));
    }
  }

  bool may_move_up(Reg reg, u32 to) const {
    return is_low(reg) && std::none_of(out_.begin() + to, out_.end(), [&](const Inst& inst) {
             return info_.target[inst].is(InstInfo::kSideEffect) ||
                    ((units_of(inst, false) | units_of(inst, true)) & unit(reg)) != 0;
           });
  }

  void emit(Opcode opcode, std::initializer_list<Operand> operands) {
    out_.push_back(function_.build(opcode, operands));
  }
  void change(Opcode opcode, Reg reg, i64 by) { emit(opcode, {def(reg), use(reg), number(by)}); }
  void shift_up(Reg reg, i64 by) { emit(SHIFTS, {def(reg), use(reg), number(kLeft), number(by)}); }

  // False if it stays as it is.
  bool mend(const Inst& inst) {
    if (inst.opcode == MOVI) {
      into(inst[0].reg, [&](Reg to) { make_number(to, inst[1].imm); });
    } else if (inst.opcode == LEA || inst.opcode == LEA_STACK) {
      if (inst[0].reg == reg::sp) return false;
      into(inst[0].reg, [&](Reg to) { make_sum(to, inst[1].reg, inst[2].imm); });
    } else if (is_address(inst)) {
      into(inst[0].reg, [&](Reg to) { make_address(to, inst); });
    } else if (inst.opcode == LDR_PAIR || inst.opcode == STR_PAIR) {
      const bool is_load = inst.opcode == LDR_PAIR;
      const Operand* address = &inst[is_load ? 1 : 0];
      for (const unsigned half : {0, 1})
        access(is_load ? LDR : STR_i32, kWordBytes, info_.target[inst[is_load ? 0 : 2].reg].parts[half],
               address[kBase].reg, address[kDisplacement].imm + kWordBytes * half);
    } else {
      const i64 bytes = bytes_accessed(inst);
      if (bytes == 0) return false;
      const bool is_load = inst[0].is_def();
      const Operand* address = &inst[is_load ? 1 : 0];
      const Reg value = inst[is_load ? 0 : inst.count - 1].reg;
      if (is_low(value) && holds(bytes, address[kBase].reg, address[kDisplacement].imm)) return false;
      TESSERA_CHECK(address[kIndex].kind == Operand::Kind::None);
      access(inst.opcode, bytes, value, address[kBase].reg, address[kDisplacement].imm);
    }
    return true;
  }

  // Lends `body` a low register: a free one, or one that is saved on the stack meanwhile.
  template <class Body>
  void with_scratch(Body body) {
    const UnitMask allowed = units(reg::r0, reg::r7) & ~lent_ & ~units_of(rest_[0], true);
    const Reg free = free_register(info_, rest_, allowed);
    const Reg scratch =
        free != Reg::None ? free
                          : static_cast<Reg>(std::countr_zero(static_cast<u32>(allowed & ~units_of(rest_[0], false))));
    lent_ |= unit(scratch);
    if (free == Reg::None) emit(PUSH, {number(unit(scratch))}), pushed_ += kWordBytes;
    body(scratch);
    if (free == Reg::None) emit(POP, {number(unit(scratch))}), pushed_ -= kWordBytes;
    lent_ &= ~unit(scratch);
  }

  template <class Body>
  void into(Reg to, Body make) {
    if (is_low(to)) return make(to);
    with_scratch([&](Reg scratch) {
      make(scratch);
      emit(MOV, {def(to), use(scratch)});
    });
  }

  template <class Body>
  void sparing_flags(Body body) {
    constexpr i64 kFlagsRegister = 0, kAllFlags = 0x800;
    if (!may_change_flags_) emit(MRS_M, {def(reg::r12), number(kFlagsRegister)});
    body();
    if (may_change_flags_) return;
    emit(MSR_M, {number(kAllFlags), use(reg::r12)});
  }

  bool make_by_two(Reg to, u32 value) {
    const unsigned zeros = std::countr_zero(value | 1U << 31);
    const auto start = [&](u32 first) {
      if (first <= kLargestByte) emit(MOVS, {def(to), number(first)});
      return first <= kLargestByte;
    };
    if (start(value)) return true;
    if (value <= 0xffff && has(info_, feature::baseline)) return false;
    if (start(value >> zeros)) return shift_up(to, zeros), true;
    if (start(~value)) return emit(MVNS, {def(to), use(to)}), true;
    if (start(value - kLargestByte)) return change(ADD_TO, to, kLargestByte), true;
    return false;
  }

  void make_number(Reg to, u32 value) {
    if (may_change_flags_ && make_by_two(to, value)) return;
    const bool has_literals = !has(info_, feature::execute_only);
    if (has(info_, feature::baseline) && (value <= 0xffff || !has_literals)) {
      emit(MOVW, {def(to), number(value & 0xffff)});
      if (value > 0xffff) change(MOVT, to, value >> 16);
    } else if (has_literals) {
      emit(NUMBER, {def(to), number(value), number(0)});
    } else {
      sparing_flags([&] { make_by_bytes(to, value); });
    }
  }

  void make_by_bytes(Reg to, u32 value) {
    if (make_by_two(to, value)) return;
    const unsigned low = value & 0xff, by = low == 0 ? std::countr_zero(value) : 8;
    make_by_bytes(to, value >> by);
    shift_up(to, by);
    if (low != 0) change(ADD_TO, to, low);
  }

  void make_address(Reg to, const Inst& inst) {
    Inst made = function_.make(inst.opcode, {def(to), inst[1], inst[2]});
    choose_address(info_, made);
    if (made.opcode != ABSOLUTE || has(info_, feature::baseline)) return out_.push_back(made);
    sparing_flags([&] { emit(BY_BYTES, {def(to), inst[1]}); });
  }

  void make_sum(Reg to, Reg base, i64 offset) {
    if (base == reg::sp) offset += pushed_;
    const i64 first = base == reg::sp ? std::clamp(offset & -kWordBytes, i64{0}, kStackReach) : 0,
              rest = offset - first;
    const Opcode adding = rest < 0 ? SUB_TO : ADD_TO;
    if (may_change_flags_ && is_low(base) && rest != 0 && std::abs(rest) < 8) {
      emit(rest < 0 ? SUBS_i : ADDS_i, {def(to), use(base), number(std::abs(rest))});
    } else if (rest == 0 || (may_change_flags_ && std::abs(rest) <= kLargestByte)) {
      if (to != base) emit(LEA, {def(to), use(base), number(first)});
      if (rest != 0) change(adding, to, std::abs(rest));
    } else if (to == base) {
      with_scratch([&](Reg scratch) { make_number(scratch, offset), add(to, scratch); });
    } else {
      make_number(to, offset);
      add(to, base);
    }
  }
  void add(Reg to, Reg other) {
    emit(may_change_flags_ && is_low(other) ? ADDS_r : ADD_QUIETLY, {def(to), use(to), use(other)});
  }

  void access(Opcode opcode, i64 bytes, Reg value, Reg base, i64 offset) {
    const bool is_load = info_.target.insts[opcode].is(InstInfo::kLoads);
    const auto finish = [&](Reg from, i64 distance) {
      is_load ? emit(opcode, {def(value), use(from), number(distance), {}, number(0)})
              : emit(opcode, {use(from), number(distance), {}, number(0), use(value)});
    };
    const auto go_through = [&](Reg scratch) {
      const i64 kept = offset & 31 * bytes;
      make_sum(scratch, base, offset - kept);
      finish(scratch, kept);
    };
    const i64 now = offset + (base == reg::sp ? pushed_ : 0);
    if (is_low(value) && holds(bytes, base, now)) return finish(base, now);
    if (is_low(value)) return is_load ? go_through(value) : with_scratch(go_through);
    with_scratch([&](Reg scratch) {
      if (!is_load) emit(MOV, {def(scratch), use(value)});
      access(opcode, bytes, scratch, base, offset);
      if (is_load) emit(MOV, {def(value), use(scratch)});
    });
  }

  MachineFunction& function_;
  const FunctionInfo& info_;
  Vec<Inst> out_;
  Vec<bool> is_live_;
  std::span<const Inst> rest_;  // from the instruction at hand
  bool may_change_flags_ = false;
  UnitMask lent_ = 0;
  i64 pushed_ = 0;
};

}  // namespace

void make_constants(MachineFunction& function) {
  if (is_thumb1(function.info)) {
    Narrower narrower(function);
    for (const BlockId id : function.order) narrower.run(function.blocks[id]);
    return;
  }
  for (const BlockId id : function.order) {
    for (Inst& inst : function.blocks[id].insts) {
      if (inst.opcode == MOVI) choose_wide_number(function, inst);
      if (is_address(inst)) choose_address(function.info, inst);
    }
  }
}

}  // namespace tessera::arm
