// Rules leave the x87's stack empty, so each result goes through a slot. Where the slot is written once and read once,
// and such pairs nest, the value stays on the stack instead.
#include <algorithm>

#include "targets/x86/encoder.h"
#include "targets/x86/x87_stack.h"

namespace tessera::TESSERA_MODE {
namespace {

// A rule needs two of the eight registers for itself.
constexpr size_t kMostKept = 5;

// The instructions that move one type of value between memory and the stack.
struct Moves {
  Opcode load, store, park, load_bits, store_bits;
};
constexpr Moves kMoves[] = {{FLD_f32, FSTP_f32, PARK_f32, FILD_i32, FISTP_i32},
                            {FLD_f64, FSTP_f64, PARK_f64, FILD_i64, FISTP_i64},
                            {FLD_f80, FSTP_f80, FSTP_f80, kEntry, kEntry}};

// An operation on the top two, with its operands exchanged, and both with a float or a double in memory.
struct Arithmetic {
  Opcode popping, reversed;
  Opcode with_memory[2], reversed_with_memory[2];
};
constexpr Arithmetic kArithmetic[] = {{FADDP, FADDP, {FADD_f32, FADD_f64}, {FADD_f32, FADD_f64}},
                                      {FMULP, FMULP, {FMUL_f32, FMUL_f64}, {FMUL_f32, FMUL_f64}},
                                      {FSUBP, FSUBRP, {FSUB_f32, FSUB_f64}, {FSUBR_f32, FSUBR_f64}},
                                      {FDIVP, FDIVRP, {FDIV_f32, FDIV_f64}, {FDIVR_f32, FDIVR_f64}}};

const Moves* moves_with(Opcode opcode, std::initializer_list<Opcode Moves::*> roles) {
  for (const Moves& moves : kMoves)
    if (std::ranges::any_of(roles, [&](auto role) { return moves.*role == opcode; })) return &moves;
  return nullptr;
}

bool pops(Opcode opcode) {
  return opcode == FPOP || opcode == FNIP || opcode == FUCOMIP || opcode == FISTTP_i32 || opcode == FISTTP_i64 ||
         std::ranges::count(kArithmetic, opcode, &Arithmetic::popping) != 0;
}

class Stackifier {
 public:
  explicit Stackifier(MachineFunction& function)
      : function_(function),
        references_(function.info.arena, function.info.slots.size()),
        stored_(function.info.arena) {}

  void run() {
    for (const BlockId id : function_.order) {
      for (const Inst& inst : function_.blocks[id].insts) {
        for (const Operand& operand : inst.operands())
          if (operand.kind == Operand::Kind::Slot) ++references_[SlotId(operand.index)];
      }
    }
    for (const BlockId id : function_.order) {
      keep_values(function_.blocks[id].insts);
      fuse(function_.blocks[id].insts);
    }
  }

 private:
  // A store that emptied the stack, and that is not needed if its reader comes in time.
  struct Stored {
    Inst* store;
    Inst* source;  // if it copies bits: the load of those
  };

  bool is_private(const Inst& inst) const {
    if (inst[kBase].kind != Operand::Kind::Slot || (inst.flags & Inst::kOrdered) != 0) return false;
    const SlotId slot(inst[kBase].index);
    return references_[slot] == 2 && function_.info.slots[slot].kind == FrameSlot::Kind::Local &&
           inst[kBase].imm == 0 && inst[kIndex].kind == Operand::Kind::None && inst[kDisplacement].imm == 0;
  }

  // The store that `load` reads, if the value may skip memory. `next` follows the load.
  Stored* store_for(const Inst& load, const Inst& next) {
    const Moves* moves = moves_with(load.opcode, {&Moves::load, &Moves::load_bits});
    if (moves == nullptr || load.opcode == kEntry || !is_private(load)) return nullptr;
    Stored* found =
        std::ranges::find(stored_, load[kBase].index, [](const Stored& each) { return (*each.store)[kBase].index; });
    if (found == stored_.end()) return nullptr;
    const Opcode store = found->store->opcode;
    if (store == moves->store_bits) return found;
    const bool is_copied = next.opcode == moves->store_bits && (store == moves->park || store == moves->store);
    return (load.opcode == moves->load ? store == moves->park : is_copied) ? found : nullptr;
  }

  void skip_memory(const Stored& stored, Inst& load, Inst& next) {
    const Moves& moves = *moves_with(load.opcode, {&Moves::load, &Moves::load_bits});
    const bool wants_bits = load.opcode == moves.load_bits;
    source_ = wants_bits ? stored.source : nullptr;
    if (stored.source != nullptr && !wants_bits) stored.source->opcode = moves.load;
    if (stored.source == nullptr && wants_bits) next.opcode = stored.store->opcode;
    *stored.store = load = {};
  }

  void keep_values(std::span<Inst> insts) {
    stored_.clear();
    int depth = 0;  // of what the current rule has pushed
    for (size_t i = 0; i + 1 < insts.size(); ++i) {
      Inst& inst = insts[i];
      if (inst.site != 0 || inst.opcode == kInlineAsm || inst.opcode == EMMS) {
        stored_.clear();
        depth = 0;
      }
      if (inst.opcode < kFirstOpcode) continue;
      if (Stored* stored = depth <= 1 ? store_for(inst, insts[i + 1]) : nullptr) {
        const bool takes_two =
            depth == 0 && i + 2 < insts.size() && store_for(insts[i + 1], insts[i + 2]) == stored + 1;
        skip_memory(*stored, inst, insts[i + 1]);
        if (depth++ == 1) inst = function_.make(FXCH, {});
        if (takes_two) {
          skip_memory(stored[1], insts[i + 1], insts[i + 2]);
          ++depth;
        }
        stored_.resize(stored - stored_.begin());
      } else if (inst.opcode == FLDZ || moves_with(inst.opcode, {&Moves::load, &Moves::load_bits}) != nullptr) {
        source_ = moves_with(inst.opcode, {&Moves::load_bits}) != nullptr ? &inst : nullptr;
        ++depth;
      } else if (const Moves* moves = moves_with(inst.opcode, {&Moves::store, &Moves::park, &Moves::store_bits})) {
        note_store(inst, *moves, depth);
      } else if (function_.info.target[inst].is(InstInfo::kSideEffect)) {
        depth -= pops(inst.opcode) ? 1 : 0;
        source_ = nullptr;
      }
    }
  }

  // With nothing pushed, it takes a result of a call or of inline assembly.
  void note_store(Inst& inst, const Moves& moves, int& depth) {
    Inst* source = std::exchange(source_, nullptr);
    if (depth == 0) stored_.clear();
    depth = std::max(depth - 1, 0);
    const bool has_bits = inst.opcode == moves.store_bits;
    if (depth != 0 || !is_private(inst) || (has_bits && (source == nullptr || source->opcode != moves.load_bits)))
      return;
    if (stored_.size() == kMostKept)
      stored_.resize(std::shift_left(stored_.begin(), stored_.end(), 1) - stored_.begin());
    stored_.push_back({&inst, has_bits ? source : nullptr});
  }

  static bool reloads(const Inst& store, const Inst& load) {
    return ((store.opcode == PARK_f32 && load.opcode == FLD_f32) ||
            (store.opcode == PARK_f64 && load.opcode == FLD_f64)) &&
           std::ranges::equal(store.operands(), load.operands());
  }

  void fuse(Vec<Inst>& insts) const {
    u32 kept = 0;
    for (Inst inst : insts) {
      if (inst.opcode == kNop && inst.note == 0) continue;
      const Arithmetic* forms = std::ranges::find(kArithmetic, inst.opcode, &Arithmetic::popping);
      if (forms != std::end(kArithmetic) && kept != 0) {
        const bool is_reversed = insts[kept - 1].opcode == FXCH;
        kept -= is_reversed ? 1 : 0;
        if (is_reversed) inst.opcode = forms->reversed;
        if (const Opcode last = kept != 0 ? insts[kept - 1].opcode : Opcode{kNop}; last == FLD_f32 || last == FLD_f64) {
          function_.absorb(insts[kept - 1], inst);
          inst = insts[--kept];
          inst.opcode = (is_reversed ? forms->reversed_with_memory : forms->with_memory)[last == FLD_f64 ? 1 : 0];
        }
      }
      if (kept != 0 && reloads(insts[kept - 1], inst)) {
        insts[kept - 1].opcode = inst.opcode == FLD_f32 ? FST_f32 : FST_f64;
        function_.inherit(insts[kept - 1], inst);
        continue;
      }
      insts[kept++] = inst;
    }
    insts.resize(kept);
  }

  MachineFunction& function_;
  Table<SlotId, u32> references_;
  Vec<Stored> stored_;      // the latest last
  Inst* source_ = nullptr;  // the load of the bits that are on top of the stack
};

}  // namespace

// It moves the loads and stores that round and raise exceptions, which strict floating point does not allow.
void keep_on_x87_stack(MachineFunction& function) {
  if (!function.info.optimise || function.info.global.attrs->strict_fp || function.info.slots.empty()) return;
  const auto moves_float = [](const Inst& inst) { return inst.opcode >= FLD_f32 && inst.opcode <= FISTP_i64; };
  const auto has_floats = [&](BlockId id) { return std::ranges::any_of(function.blocks[id].insts, moves_float); };
  if (std::ranges::any_of(function.order, has_floats)) Stackifier(function).run();
}

}  // namespace tessera::TESSERA_MODE
