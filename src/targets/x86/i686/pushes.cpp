// A push is much shorter than a store beside the stack pointer. So the stores of a call's first arguments, which come
// last first, become pushes, after the stack pointer has been raised by as much as they will lower it. What is then
// below it is about to be overwritten, and the frame is as usual again at the call.
#include <algorithm>

#include "targets/x86/encoder.h"
#include "targets/x86/i686/hooks.h"

namespace tessera::i686 {
namespace {

constexpr size_t kMostPushes = 16, kFurthestStore = 48;
constexpr float kMostPushingFrequency = 4;  // it takes one more instruction
constexpr int kRaisingBytes = 3;

bool is_stack_pointer(const Operand& operand) {
  return operand.kind == Operand::Kind::Physical && operand.reg == reg::rsp;
}

class Pusher {
 public:
  Pusher(const MachineFunction& function, Vec<Inst>& insts)
      : function_(function), target_(function.info.target), insts_(insts) {}

  // The call is the last of the instructions.
  std::optional<u32> run() {
    find_stores();
    int saved = -kRaisingBytes;
    for (u32 i = 0; i < count_; ++i) saved += bytes_saved(i);
    return saved > 0 ? std::optional(rewrite()) : std::nullopt;
  }

 private:
  static bool stores_argument(const Inst& inst, i64 offset) {
    return (inst.opcode == MOV_i32_mr || inst.opcode == MOVI_i32_m) && is_stack_pointer(inst[kBase]) &&
           inst[kIndex].kind == Operand::Kind::None && inst[kDisplacement] == Operand::immediate(offset) &&
           inst[kSegment].imm == 0 && !is_stack_pointer(inst[inst.count - 1]);
  }

  // Null if it has no address that counts from the stack pointer.
  Operand* stack_displacement(const Inst& inst) const {
    const std::span<const OperandInfo> described = target_[inst].operands;
    for (unsigned i = 0; i < described.size(); ++i)
      if (described[i].compound != 0 && is_stack_pointer(inst[i])) return &inst[i + kDisplacement];
    return nullptr;
  }

  void find_stores() {
    i64 lowest = function_.info.frame().outgoing_bytes;  // what lies above it may be in use
    for (u32 at = insts_.size() - 1; at-- != 0 && insts_.size() - at < kFurthestStore && count_ < kMostPushes;) {
      const Inst& inst = insts_[at];
      if (stores_argument(inst, kWord * count_) && kWord * (count_ + 1) <= lowest) {
        stores_[count_++] = at;
        continue;
      }
      if (inst.opcode == kNop) continue;
      const Operand* displacement = stack_displacement(inst);
      if (target_[inst].is(InstInfo::kSideEffect | InstInfo::kReadsFlags) || target_[inst].length != 1 ||
          std::ranges::count_if(inst.operands(), is_stack_pointer) != (displacement != nullptr ? 1 : 0))
        return;
      if (displacement != nullptr) lowest = std::min(lowest, displacement->imm);
    }
  }

  // The load just before a store, if nothing else reads its register before the call destroys that.
  const Inst* sole_source(u32 at) const {
    const Operand& stored = insts_[at][insts_[at].count - 1];
    if (at == 0 || insts_[at - 1].opcode != MOV_i32_rm || insts_[at - 1][0].reg != stored.reg) return nullptr;
    if ((insts_[at - 1].flags & Inst::kOrdered) != 0) return nullptr;
    for (const Inst& later : insts_.slice(at + 1, insts_.size() - at - 1)) {
      const auto is_it = [&](const Operand& each) {
        return each.kind == Operand::Kind::Physical && each.reg == stored.reg;
      };
      if (std::ranges::any_of(later.operands(), [&](const Operand& each) { return is_it(each) && !each.is_def(); }))
        return nullptr;
      if (later.opcode == MOV_i32_rm && is_it(later[0])) return &insts_[at - 1];
    }
    const bool is_destroyed = (function_.info.sites[insts_.back().site - 1].clobbers & target_[stored.reg].units) != 0;
    return is_destroyed ? &insts_[at - 1] : nullptr;
  }

  int bytes_saved(u32 number) const {
    const Inst& store = insts_[stores_[number]];
    const int address = number == 0 ? 2 : 3;
    if (store.opcode == MOVI_i32_m) return address + (fits_signed(store[store.count - 1].imm, 8) ? 3 : 0);
    return address + (sole_source(stores_[number]) != nullptr ? 1 : 0);
  }

  u32 rewrite() {
    const u32 first = stores_[count_ - 1] - (sole_source(stores_[count_ - 1]) != nullptr ? 1 : 0);
    const Operand esp = Operand::physical(reg::rsp);
    Vec<Inst> made(function_.info.arena, {function_.build(word::kAdd, {esp, esp, Operand::immediate(kWord * count_)})});
    for (u32 at = first, left = count_; at < insts_.size(); ++at) {
      Inst inst = insts_[at];
      if (left != 0 && at == stores_[left - 1]) {
        const Inst store = inst;
        inst = function_.make(store.opcode == MOVI_i32_m ? PUSH_NUMBER : PUSH, {store[store.count - 1]});
        if (store.opcode == MOV_i32_mr && sole_source(at) != nullptr) {
          const Inst load = made.pop_back();
          inst = function_.make(PUSH_MEMORY, load.operands().subspan(1));
          function_.absorb(inst, load);
        }
        function_.absorb(inst, store);
        --left;
      } else if (left != 0 && inst.opcode != kNop && stack_displacement(inst) != nullptr) {
        stack_displacement(inst)->imm -= kWord * left;
      }
      made.push_back(inst);
    }
    // No line starts where the frame is displaced.
    for (Inst& inst : made)
      if (!function_.gives_reasons()) inst.origin = insts_.back().origin;
    insts_.resize(first);
    insts_.append(made);
    return first;
  }

  const MachineFunction& function_;
  const Target& target_;
  Vec<Inst>& insts_;
  std::array<u32, kMostPushes> stores_{};  // by argument
  u32 count_ = 0;
};

}  // namespace

std::optional<u32> push_arguments(const MachineFunction& function, const MachineBlock& block, Vec<Inst>& insts) {
  if (!function.info.optimise || (block.frequency > kMostPushingFrequency && !function.info.opt_size)) return {};
  return Pusher(function, insts).run();
}

}  // namespace tessera::i686
