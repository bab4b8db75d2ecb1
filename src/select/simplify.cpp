// Deletes the instructions that rules emit because each sees only its own pattern. It is one forward walk over SSA
// code whose order has definitions before uses, so what a deleted instruction defined is renamed in all that follows.
//
// Two facts about selected code make it sound. A value never changes, so equal opcodes and inputs give equal results.
// And flags never cross a block, so the last instruction in the block to write them, `flags_`, says all about them.
//
// 1. A copy, a freeze of a settled value, and a zero extension of a value whose upper bits are known to be zero become
//    their operand, if one register class suits both.
// 2. A pure instruction that repeats a recent one becomes that one, unless its own flags are used. Nothing is shared
//    across a call, where it would need a callee-saved register.
// 3. A compare goes if the flags hold its answer already: it repeats `flags_`, or it tests for zero what `flags_`
//    computed. If the value's maker leaves the flags alone but has a form that sets them, it takes that form, provided
//    that nothing between the two reads or writes flags.
// 4. A chain is an instruction that writes the flags, and those after it that both read and write them, as in a wide
//    sum. One that repeats the chain before it goes as a whole.
// 5. A load, an operation and a store back to the same address become one instruction, once step 3 has left the store
//    as the only user of the result. That waits until the walk has counted all uses.
// 6. A carry is not put back in the flags if it is still there, and then need not be saved for that. This waits too.
// 7. A zero extension of a block's parameter becomes a copy if every value that can reach it is extended already.
// 8. An instruction that has absorbed a repeat takes in a load that only the two of them used.
//
// Whoever inherits the readers of flags also inherits Inst::kFlagsUsed, which later passes trust. An instruction with
// a physical input is never taken for a repeat, since that register may have changed.
#include <algorithm>
#include <array>
#include <optional>

#include "machine/target.h"
#include "select/branches.h"
#include "select/parameters.h"
#include "select/select.h"
#include "select/upper_bits.h"
#include "support/error.h"

namespace tessera {
namespace {

bool same_inputs(const Inst& a, const Inst& b) {
  if (a.opcode != b.opcode || a.count != b.count) return false;
  for (unsigned i = 0; i < a.count; ++i)
    if (!a[i].is_def() && a[i] != b[i]) return false;
  return true;
}

void mark_used_flags(const Target& target, MachineBlock& block) {
  if (!target.has_flags) return;
  bool live = false;
  for (size_t i = block.insts.size(); i-- > 0;) {
    const InstInfo& described = target[block.insts[i]];
    const bool writes = described.is(InstInfo::kWritesFlags);
    block.insts[i].flags |= live && writes ? Inst::kFlagsUsed : 0;
    live = described.is(InstInfo::kReadsFlags) || (live && !writes);
  }
}

class Simplifier {
 public:
  explicit Simplifier(MachineFunction& function)
      : function_(function), target_(function.info.target), values_(function.info.arena, function.vregs.size()) {}

  void run() {
    for (const BlockId id : function_.order) simplify_block(function_.blocks[id]);
    if (!extensions_.empty() && !target_.keeps_whole_registers)
      drop_extensions_of_parameters(function_, extensions_, [&](VReg id) { return values_[id].significant_bits; });
    for (const Carry& carry : carries_) keep_in_flags(carry);
    for (const Update& update : updates_) update_in_memory(update);
    for (const auto [first, inst] : merged_) fold_load(first, *inst);
    if (repeats_comparison_) share_comparisons(function_);
  }

 private:
  static constexpr u8 kUnknown = 255;
  enum class Maker : u8 { Instruction, Edge, Unknown };
  struct Value {
    VReg renamed;
    u32 uses = 0;
    u8 significant_bits = kUnknown;  // the rest of the register is zero
    Maker maker = Maker::Instruction;
  };
  // An operation whose flags are used, between a load and a store.
  struct Update {
    Inst *load, *operation, *store;
  };
  struct Carry {
    Inst *maker, *saver, *restorer;
  };
  struct Merged {
    Inst *first_in_block, *inst;
  };
  struct Recent {
    Inst* inst = nullptr;
    u32 stretch = 0;
  };
  static constexpr unsigned kImpure =
      InstInfo::kReadsFlags | InstInfo::kLoads | InstInfo::kStores | InstInfo::kSideEffect;
  static constexpr unsigned kBoundsResult =
      InstInfo::kZeroExtends | InstInfo::kClearsUpper | InstInfo::kMasks | InstInfo::kSetsNumber | InstInfo::kGivesBit;

  void use(VReg& value) {
    if (values_[value].renamed) value = values_[value].renamed;
    ++values_[value].uses;
  }

  // Makes `kept` do for `gone` too, if one register can serve both.
  bool rename(VReg gone, VReg kept) {
    VRegInfo& held = function_.vregs[kept];
    const RegClassId common = target_[held.reg_class].overlaps[index_of(function_.vregs[gone].reg_class)];
    if (common == RegClassId::None) return false;
    held.reg_class = common;
    values_[gone].renamed = kept;
    if (function_.info.debug != nullptr) function_.info.debug->rename(gone, kept);
    return true;
  }

  void widen(VReg kept, VReg gone) {
    function_.vregs[kept].bytes = std::max(function_.vregs[kept].bytes, function_.vregs[gone].bytes);
  }

  void merge(Inst& repeat, Inst& first) {
    for (unsigned i = 0; i < repeat.count; ++i) {
      if (!repeat[i].is_def()) continue;
      TESSERA_CHECK(rename(repeat[i].vreg(), first[i].vreg()));
      widen(first[i].vreg(), repeat[i].vreg());
    }
    function_.absorb(first, repeat);
    if (!target_[first].memory_forms.empty()) merged_.push_back({first_in_block_, &first});
    remove(repeat);
  }

  void remove(Inst& inst) {
    for (const Operand& operand : inst.operands())
      if (operand.is_virtual() && !operand.is_def()) --values_[operand.vreg()].uses;
    inst = {};
  }

  void simplify_block(MachineBlock& block) {
    mark_used_flags(target_, block);
    ++stretch_;
    flags_ = last_load_ = nullptr;
    saved_ = {};
    first_in_block_ = block.insts.data();
    chain_.clear();
    earlier_chain_.clear();
    for (const VReg parameter : block.params) values_[parameter].maker = Maker::Edge;
    for (Inst& inst : block.insts) {
      for (Operand& operand : inst.operands()) {
        if (!operand.is_virtual() || operand.is_def()) continue;
        VReg value = operand.vreg();
        use(value);
        operand.index = value.index;
      }
      if (!is_needless(inst)) note(inst);
    }
    if (flags_ != nullptr && block.edges.size() == 2) note_decision(*flags_);
    for (const MachineEdge& edge : block.edges)
      for (VReg& argument : edge.args)
        if (argument) use(argument);
  }

  // The order mostly has a block soon after its only predecessor.
  void note_decision(const Inst& compare) {
    const auto is_same = [&](const Inst* earlier) { return earlier != nullptr && same_inputs(*earlier, compare); };
    repeats_comparison_ = repeats_comparison_ || (function_.info.optimise && std::ranges::any_of(decisions_, is_same));
    decisions_[stretch_ % decisions_.size()] = &compare;
  }

  // Deletes the instruction if it is.
  bool is_needless(Inst& inst) {
    const InstInfo& described = target_[inst];
    if (inst.opcode == kCopy || (inst.opcode == kFreeze && is_settled(inst[1].vreg(), inst[0].vreg())) ||
        (described.is(InstInfo::kZeroExtends) && is_extended(inst, described))) {
      if (!inst[1].is_virtual() || inst[1].part() != 0 || (inst.opcode == kCopy && inst[1].reg != Reg::None) ||
          !rename(inst[0].vreg(), inst[1].vreg()))
        return false;
      if (inst.opcode != kCopy) widen(inst[1].vreg(), inst[0].vreg());
      remove(inst);
      return true;
    }
    if (described.is(InstInfo::kReadsFlags) && !earlier_chain_.empty() && repeats_chain(inst, described)) return true;
    if (described.is(kImpure) && (inst.flags & Inst::kInvariant) == 0) return false;
    if (described.is(InstInfo::kWritesFlags) && flags_ != nullptr && reuse_flags(inst, described)) return true;
    if (described.is(InstInfo::kTestsZero) && set_flags_early(inst, described)) return true;
    if (!described.is(InstInfo::kRemat | InstInfo::kShared)) return false;
    Recent& recent = recent_[hash(inst) % recent_.size()];
    if (recent.stretch == stretch_ && (inst.flags & Inst::kFlagsUsed) == 0 && same_inputs(*recent.inst, inst)) {
      merge(inst, *recent.inst);
      return true;
    }
    if (!has_physical_input(inst)) recent = {&inst, stretch_};
    return false;
  }

  // Whether each reader of `value` finds the same in all the bytes of `frozen`. The allocator never moves what is
  // undefined, so a register and a slot may differ; and it keeps only the bytes that a value has.
  bool is_settled(VReg value, VReg frozen) {
    if (function_.vregs[value].bytes < function_.vregs[frozen].bytes) return false;
    if (values_[value].maker != Maker::Edge) return values_[value].maker == Maker::Instruction;
    if (!has_undefined_) has_undefined_ = std::ranges::any_of(function_.blocks, has_undefined_value);
    return !*has_undefined_;
  }

  static bool has_undefined_value(const MachineBlock& block) {
    const auto lacks_argument = [](const MachineEdge& edge) { return std::ranges::count(edge.args, VReg()) != 0; };
    return std::ranges::any_of(block.edges, lacks_argument) ||
           std::ranges::count(block.insts, Opcode{kUndefined}, &Inst::opcode) != 0;
  }

  bool is_extended(Inst& inst, const InstInfo& described) {
    if (described.is(InstInfo::kLoads) || !inst[1].is_virtual()) return false;
    if (values_[inst[1].vreg()].maker == Maker::Edge && inst[1].part() == 0) extensions_.push_back(&inst);
    return values_[inst[1].vreg()].significant_bits <= 8 * described.operands[1].bytes;
  }

  unsigned significant_bits(const Inst& inst, const InstInfo& described) const {
    if (described.is(InstInfo::kZeroExtends)) return 8 * described.operands[1].bytes;
    if (described.is(InstInfo::kGivesBit)) return 1;
    if (described.is(InstInfo::kSetsNumber) && inst[1].kind == Operand::Kind::Imm && fits_unsigned(inst[1].imm, 31))
      return std::bit_width<u64>(inst[1].imm);
    if (!described.is(InstInfo::kClearsUpper | InstInfo::kMasks)) return kUnknown;
    unsigned bits = 8 * described.operands[0].bytes;
    if (!described.is(InstInfo::kMasks)) return bits;
    if (!described.is(InstInfo::kClearsUpper) && bits < target_.pointer.bits()) return kUnknown;
    if (described.is(InstInfo::kLoads)) return bits;
    for (const Operand& input : inst.operands().subspan(1)) {
      if (input.kind == Operand::Kind::Imm) bits = std::min<unsigned>(bits, std::bit_width<u64>(input.imm));
      if (input.is_virtual() && function_.vregs[input.vreg()].bytes >= described.operands[0].bytes)
        bits = std::min<unsigned>(bits, values_[input.vreg()].significant_bits);
    }
    return bits;
  }

  // Whether the flags that `setter` left would do for a test of its result at this width.
  bool has_tested(const Inst& setter, const Operand& value, unsigned bytes) const {
    const InstInfo& described = target_[setter];
    if (!described.is(InstInfo::kSetsZeroFlag) || !setter[0].is_def() || !value.is_virtual() ||
        setter[0].vreg() != value.vreg())
      return false;
    const unsigned width = described.operands[0].bytes;
    return width == bytes || values_[value.vreg()].significant_bits < 8 * std::min(width, bytes);
  }

  bool reuse_flags(Inst& inst, const InstInfo& described) {
    const u8 used = inst.flags & Inst::kFlagsUsed;
    if (same_inputs(*flags_, inst) && !has_physical_input(inst)) {
      merge(inst, *flags_);
    } else if (described.is(InstInfo::kTestsZero) && has_tested(*flags_, inst[0], described.operands[0].bytes)) {
      function_.absorb(*flags_, inst);
      remove(inst);
    } else {
      return false;
    }
    flags_->flags |= used;
    return true;
  }

  bool set_flags_early(Inst& test, const InstInfo& described) {
    constexpr unsigned kReach = 4;  // some encodings are short only where the flags are dead
    if (!test[0].is_virtual()) return false;
    Inst* maker = &test;
    for (unsigned passed = 0; passed < kReach && maker != first_in_block_; passed += maker->opcode != kNop ? 1 : 0) {
      --maker;
      if (target_[*maker].is(InstInfo::kReadsFlags | InstInfo::kWritesFlags | InstInfo::kSideEffect)) return false;
      if (maker->count == 0 || !(*maker)[0].is_virtual() || !(*maker)[0].is_def()) continue;
      if ((*maker)[0].vreg() != test[0].vreg()) continue;
      Inst setter = *maker;
      setter.opcode = target_.machine->flag_setting_form(function_, *maker);
      if (!has_tested(setter, test[0], described.operands[0].bytes)) return false;
      *maker = setter;
      note_flags(*maker, target_[setter]);
      return reuse_flags(test, described);
    }
    return false;
  }

  // Whether the chain that `inst` would end is the one before it over again. That one then does for both.
  bool repeats_chain(Inst& inst, const InstInfo& described) {
    const auto is_unused = [&](const Operand& each) { return !each.is_def() || values_[each.vreg()].uses == 0; };
    const auto repeats = [&](const Inst* repeat, const Inst* first) {
      return same_inputs(*first, *repeat) && !has_physical_input(*repeat) &&
             !target_[*repeat].is(kImpure & ~InstInfo::kReadsFlags) &&
             std::ranges::all_of(repeat->operands(), is_unused);
    };
    if (!described.is(InstInfo::kWritesFlags)) earlier_chain_.clear();
    if (chain_.size() + 1 != earlier_chain_.size() || !repeats(&inst, earlier_chain_.back()) ||
        !std::equal(chain_.begin(), chain_.end(), earlier_chain_.begin(), repeats))
      return false;
    chain_.push_back(&inst);
    for (u32 i = 0; i < chain_.size(); ++i) {
      earlier_chain_[i]->flags |= chain_[i]->flags & Inst::kFlagsUsed;
      // The instruction that is gone may have been the latest of its kind.
      if (Recent& recent = recent_[hash(*chain_[i]) % recent_.size()]; recent.inst == chain_[i]) recent = {};
      merge(*chain_[i], *earlier_chain_[i]);
    }
    std::swap(chain_, earlier_chain_);
    earlier_chain_.clear();
    flags_ = chain_.back();
    return true;
  }

  void note_flags(Inst& inst, const InstInfo& described) {
    flags_ = &inst;
    if (!described.is(InstInfo::kReadsFlags)) {
      std::swap(chain_, earlier_chain_);
      chain_.clear();
    }
    chain_.push_back(&inst);
  }

  static bool has_physical_input(const Inst& inst) {
    return std::ranges::any_of(inst.operands(),
                               [](const Operand& each) { return each.kind == Operand::Kind::Physical; });
  }

  static u64 hash(const Inst& inst) {
    u64 sum = inst.opcode;
    for (const Operand& operand : inst.operands())
      if (!operand.is_def()) sum = sum * 31 + operand.index + operand.imm;
    return sum * 0x9E3779B97F4A7C15 >> 32;
  }

  void note(Inst& inst) {
    const InstInfo& described = target_[inst];
    if ((inst.opcode == kCopy || inst.opcode == kUndefined) && inst[0].is_virtual())
      values_[inst[0].vreg()].maker = Maker::Unknown;
    if (described.is(kBoundsResult) && inst[0].is_def())
      values_[inst[0].vreg()].significant_bits = significant_bits(inst, described);
    if (described.is(InstInfo::kMoves | InstInfo::kZeroExtends) && described.is(InstInfo::kLoads)) last_load_ = &inst;
    if (described.is(InstInfo::kMoves) && described.is(InstInfo::kStores) && last_load_ != nullptr && flags_ != nullptr)
      note_update({last_load_, flags_, &inst});
    if (described.is(InstInfo::kStores | InstInfo::kSideEffect) || (inst.flags & Inst::kOrdered) != 0)
      last_load_ = nullptr;
    if (described.is(InstInfo::kSavesCarry | InstInfo::kRestoresCarry)) note_carry(inst, described);
    if (described.is(InstInfo::kWritesFlags)) note_flags(inst, described);
    if (inst.site != 0) ++stretch_;
    // Under strict floating point, nothing is shared across what may change the rounding mode or clear an exception
    // flag.
    if (described.is(InstInfo::kSideEffect) && function_.info.global.attrs->strict_fp) {
      ++stretch_;
      flags_ = nullptr;
    }
  }

  void note_carry(Inst& inst, const InstInfo& described) {
    if (described.is(InstInfo::kSavesCarry)) {
      saved_ = {flags_, &inst};
    } else if (flags_ != nullptr && flags_ == saved_.maker &&
               inst[inst.count - 1].vreg() == (*saved_.saver)[0].vreg()) {
      carries_.push_back({flags_, saved_.saver, &inst});
    }
  }

  void keep_in_flags(const Carry& carry) {
    if (carry.restorer->opcode == kNop) return;
    function_.absorb(*carry.maker, *carry.restorer);
    remove(*carry.restorer);
    if (values_[(*carry.saver)[0].vreg()].uses == 0) remove(*carry.saver);
  }

  void fold_load(Inst* first_in_block, Inst& inst) {
    constexpr i64 kReach = 8;
    for (Inst* load = &inst; load != first_in_block && &inst - load < kReach;) {
      const InstInfo& described = target_[*--load];
      if (described.is(InstInfo::kStores | InstInfo::kSideEffect) || (load->flags & Inst::kOrdered) != 0) return;
      if (!described.is(InstInfo::kMoves) || !described.is(InstInfo::kLoads) || values_[(*load)[0].vreg()].uses != 1)
        continue;
      for (const MemoryForm& form : target_[inst].memory_forms) {
        const Operand& operand = inst[form.operand];
        if (!operand.is_virtual() || operand.role != Operand::kUse || operand.vreg() != (*load)[0].vreg() ||
            operand.part() != 0 || form.align != 1 || form.bytes != described.operands[1].bytes ||
            form.bytes != described.operands[0].bytes)
          continue;
        inst = with_memory_operand(function_, inst, form, load->operands().subspan(1));
        function_.absorb(inst, *load);
        *load = {};
        return;
      }
    }
  }

  void note_update(const Update& update) {
    const Inst &load = *update.load, &operation = *update.operation, &store = *update.store;
    if (operation.count < 2 || !operation[1].is_tied() || operation[1].vreg() != load[0].vreg()) return;
    if (((load.flags | store.flags) & Inst::kOrdered) != 0 || !store[store.count - 1].is_virtual()) return;
    if (store[store.count - 1].vreg() == operation[0].vreg() &&
        std::ranges::equal(load.operands().subspan(1), store.operands().first(store.count - 1)))
      updates_.push_back(update);
  }

  // Rules cannot make this form when the new value is also compared, but here its flags have replaced that use.
  void update_in_memory(const Update& update) {
    const Inst& operation = *update.operation;
    if (values_[operation[0].vreg()].uses != 1 || values_[operation[1].vreg()].uses != 1) return;
    for (const Inst* between = update.operation + 1; between != update.store; ++between)
      if (target_[*between].is(InstInfo::kLoads)) return;
    for (const MemoryForm& form : target_[operation].memory_forms) {
      if (form.operand != 0 || form.align != 1 || form.bytes != target_[*update.store].operands[0].bytes ||
          form.bytes != target_[*update.load].operands[1].bytes)
        continue;
      *update.operation = with_memory_operand(function_, operation, form, update.load->operands().subspan(1));
      for (Inst* gone : {update.load, update.store}) {
        function_.absorb(*update.operation, *gone);
        *gone = {};
      }
      return;
    }
  }

  MachineFunction& function_;
  const Target& target_;
  Table<VReg, Value> values_;
  Vec<Update> updates_{function_.info.arena};
  Vec<Inst*> extensions_{function_.info.arena};  // of parameters
  Vec<Carry> carries_{function_.info.arena};
  Vec<Merged> merged_{function_.info.arena};
  Carry saved_{};  // the latest
  Vec<Inst*> chain_{function_.info.arena};
  Vec<Inst*> earlier_chain_{function_.info.arena};
  std::array<Recent, 32> recent_{};
  u32 stretch_ = 0;        // counts runs of instructions with no call and no block boundary
  Inst* flags_ = nullptr;  // the last instruction to write them
  Inst* first_in_block_ = nullptr;
  Inst* last_load_ = nullptr;  // unless an effect has followed
  std::optional<bool> has_undefined_;
  std::array<const Inst*, 4> decisions_{};  // what some recent blocks branch on
  bool repeats_comparison_ = false;
};

}  // namespace

void simplify_machine_code(MachineFunction& function) {
  if (function.info.optimise && function.info.target.keeps_whole_registers) drop_needless_extensions(function);
  if (function.info.optimise) return Simplifier(function).run();
  for (const BlockId id : function.order) mark_used_flags(function.info.target, function.blocks[id]);
}

}  // namespace tessera
