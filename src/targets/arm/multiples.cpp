// For size, and in Thumb-1: a run of loads or stores of words, upwards from their base, becomes one instruction.
//
// Its registers must rise with their addresses. They also follow it as operands, so that later passes see them.
#include <algorithm>

#include "targets/arm/hooks.h"
#include "targets/arm/operands.h"

namespace tessera::arm {
namespace {

constexpr i64 kBytesInWord = 4;
constexpr size_t kLongestMultiple = 8;

struct WordAccess {
  i64 offset;
  Reg value;
  auto operator<=>(const WordAccess&) const = default;
};

class MultipleFinder {
 public:
  explicit MultipleFinder(const MachineFunction& function) : function_(function), words_(function.info.arena) {}

  void run(std::span<Inst> insts) {
    for (size_t first = 0; first < insts.size(); ++first) {
      if (!is_access(insts[first])) continue;
      words_.clear();
      std::optional<Inst> longest;
      size_t end = first;
      for (size_t next = first; next < insts.size() && words_.size() < kLongestMultiple && take(insts[next]);)
        if (const std::optional<Inst> made = as_multiple(insts.subspan(++next))) longest = made, end = next;
      if (!longest) continue;
      for (Inst& gone : insts.subspan(first, end - first)) function_.inherit(*longest, std::exchange(gone, {}));
      insts[first = end - 1] = *longest;
    }
  }

 private:
  static bool is_access(const Inst& inst) {
    return inst.opcode == LDR || inst.opcode == STR_i32 || inst.opcode == LDRD || inst.opcode == STRD;
  }

  // Whether it goes on with the run.
  bool take(const Inst& inst) {
    const bool is_pair = inst.opcode == LDRD || inst.opcode == STRD,
               is_load = inst.opcode == LDR || inst.opcode == LDRD;
    if (!is_access(inst)) return inst.opcode == kNop;
    const unsigned count = is_pair ? 2 : 1;
    const Operand *address = &inst[is_load ? count : 0], *values = &inst[is_load ? 0 : inst.count - count];
    const Reg base = address[kBase].reg;
    const bool is_aligned = is_pair || base == reg::sp || (inst.flags & Inst::kAligned) != 0;
    if (!is_aligned || (inst.flags & Inst::kOrdered) != 0 || (!is_pair && address[kIndex].kind != Operand::Kind::None))
      return false;
    if (address[kDisplacement].imm >= kBytesInWord * i64{kLongestMultiple + 1}) return false;
    if (words_.empty()) base_ = base, is_load_ = is_load, mask_ = 0;
    if (base != base_ || is_load != is_load_ || (is_load && (mask_ & unit(base)) != 0)) return false;
    for (unsigned i = 0; i < count; ++i) {
      words_.push_back({address[kDisplacement].imm + kBytesInWord * i, values[i].reg});
      mask_ |= unit(values[i].reg);
    }
    return true;
  }

  // A narrow form steps its base, unless it loads that.
  std::optional<Inst> as_multiple(std::span<const Inst> rest) {
    const FunctionInfo& info = function_.info;
    if (words_.size() < 2) return std::nullopt;
    std::ranges::sort(words_);
    for (size_t i = 0; i < words_.size(); ++i)
      if (words_[i].offset != kBytesInWord * static_cast<i64>(i) || (i != 0 && words_[i].value <= words_[i - 1].value))
        return std::nullopt;
    const bool has_base = (mask_ & unit(base_)) != 0;
    const bool is_low_only = is_thumb(info) && is_low(base_) && is_low(words_.back().value);
    const bool steps = is_low_only && !has_base && is_dead(base_, rest);
    const bool is_narrow = steps || (is_low_only && has_base && is_load_);
    if (!is_narrow && (is_thumb1(info) || (is_thumb(info) && words_.size() == 2))) return std::nullopt;
    Vec<Operand> operands(info.arena, {use(base_), number(mask_), number(steps ? 1 : 0)});
    for (const WordAccess& word : words_) operands.push_back(is_load_ ? def(word.value) : use(word.value));
    if (steps) operands.push_back(def(base_));
    return function_.make(is_load_ ? LDM : STM, operands);
  }

  bool is_dead(Reg reg, std::span<const Inst> rest) const {
    const auto reads = [&](const Inst& inst) { return (units_of(inst, false) & unit(reg)) != 0; };
    const bool leaves_soon = !rest.empty() && rest.size() < kLongestMultiple && rest.back().opcode == RET;
    return free_register(function_.info, rest, unit(reg)) == reg ||
           (leaves_soon && (unit(reg) & function_.info.registers().callee_saved) == 0 &&
            std::ranges::none_of(rest, reads));
  }

  const MachineFunction& function_;
  Vec<WordAccess> words_;
  Reg base_ = Reg::None;
  bool is_load_ = false;
  u32 mask_ = 0;
};

}  // namespace

void merge_multiples(MachineFunction& function) {
  if (!function.info.optimise || (!function.info.opt_size && !is_thumb1(function.info))) return;
  MultipleFinder finder(function);
  for (const BlockId id : function.order) finder.run(function.blocks[id].insts);
}

}  // namespace tessera::arm
