// List scheduling, before allocation. A stretch of a block is a region, and a word holds any set of its instructions.
//
// Values never change, so an instruction waits only for the definitions of its inputs, and for what shares the flags or
// memory with it. Only loads pass loads. Whatever has any other effect, or names a register, ends a region.
#include "select/schedule.h"

#include <algorithm>

#include "machine/target.h"

namespace tessera {
namespace {

constexpr unsigned kMostInRegion = 64, kIssueWidth = 2;

class Scheduler {
 public:
  using Cycles = unsigned (*)(const MachineFunction&, const Inst&);

  Scheduler(MachineFunction& function, Cycles cycles)
      : function_(function),
        target_(function.info.target),
        cycles_(cycles),
        makers_(function.info.arena, function.vregs.size()) {}

  void run(Vec<Inst>& insts) {
    const auto is_deleted = [](const Inst& inst) { return inst.opcode == kNop; };
    insts.resize(std::remove_if(insts.begin(), insts.end(), is_deleted) - insts.begin());
    for (u32 first = 0; first < insts.size();) {
      u32 end = first;
      while (end < insts.size() && end - first < kMostInRegion && may_move(insts[end])) ++end;
      if (end - first > 2) order(insts.slice(first, end - first));
      first = std::max(end, first + 1);
    }
  }

 private:
  using Set = u64;
  struct Item {
    Set follows = 0;
    Set reads = 0;  // those of them whose results it needs
    unsigned cycles = 0;
    unsigned height = 0;   // from its start to the end of the longest chain that waits for it
    unsigned ready = 0;    // the cycle in which its inputs are there
    unsigned readers = 0;  // that have not been issued
  };
  struct Maker {
    u32 region = 0;
    u32 place = 0;
  };

  bool may_move(const Inst& inst) const {
    const auto names_register = [](const Operand& each) { return each.reg != Reg::None; };
    return inst.opcode >= kFirstOpcode && !target_[inst].is(InstInfo::kSideEffect | InstInfo::kTerminator) &&
           (inst.flags & Inst::kOrdered) == 0 && inst.site == 0 &&
           std::ranges::none_of(inst.operands(), names_register);
  }

  void find_dependences(std::span<const Inst> insts) {
    ++region_;
    Set stores = 0, accesses = 0, flag_writers = 0, flag_users = 0;
    for (unsigned i = 0; i < insts.size(); ++i) {
      const InstInfo& described = target_[insts[i]];
      Item& item = items_[i] = {.cycles = cycles_(function_, insts[i])};
      for (const Operand& operand : insts[i].operands()) {
        if (!operand.is_virtual()) continue;
        Maker& maker = makers_[operand.vreg()];
        if (operand.is_def()) maker = {region_, i};
        if (!operand.is_def() && maker.region == region_) item.reads |= Set{1} << maker.place;
      }
      item.follows = item.reads;
      const auto share = [&](unsigned reads, unsigned writes, Set& writers, Set& users) {
        if (!described.is(reads | writes)) return;
        item.follows |= described.is(writes) ? users : writers;
        users |= Set{1} << i;
        if (described.is(writes)) writers |= Set{1} << i;
      };
      share(InstInfo::kLoads, InstInfo::kStores, stores, accesses);
      share(InstInfo::kReadsFlags, InstInfo::kWritesFlags, flag_writers, flag_users);
    }
    for (unsigned i = insts.size(); i-- > 0;) {
      items_[i].height = std::max(items_[i].height, items_[i].cycles);
      for (Set left = items_[i].follows; left != 0; left &= left - 1) {
        Item& before = items_[std::countr_zero(left)];
        const bool is_read = (items_[i].reads & left & -left) != 0;
        before.height = std::max(before.height, items_[i].height + (is_read ? before.cycles : 0));
        before.readers += is_read ? 1 : 0;
      }
    }
  }

  // What has no reader here, such as a loop's step, keeps its place, and so does all while registers are scarce.
  unsigned choose(Set waiting, unsigned now, bool is_crowded) const {
    unsigned best = std::countr_zero(waiting);
    const auto rank = [&](unsigned i) { return std::pair(std::max(items_[i].ready, now), ~items_[i].height); };
    for (Set left = waiting; left != 0 && !is_crowded; left &= left - 1) {
      const unsigned i = std::countr_zero(left);
      if ((items_[i].follows & waiting) == 0 && items_[i].readers != 0 && rank(i) < rank(best)) best = i;
    }
    return best;
  }

  void order(std::span<Inst> insts) {
    find_dependences(insts);
    const size_t most_live = target_[target_.class_of(target_.pointer, function_.info.features)].registers.size() / 3;
    const std::span<const Inst> before = function_.info.arena.copy<Inst>(insts);
    Set waiting = low_bits(insts.size());
    unsigned now = 0, issued = 0, live = 0;
    for (Inst& place : insts) {
      const unsigned chosen = choose(waiting, now, live >= most_live);
      const Item& item = items_[chosen];
      place = before[chosen];
      waiting &= ~(Set{1} << chosen);
      if (item.ready > now) issued = 0;
      now = std::max(now, item.ready);
      for (Set left = waiting; left != 0; left &= left - 1)
        if (Item& later = items_[std::countr_zero(left)]; (later.reads >> chosen & 1) != 0)
          later.ready = std::max(later.ready, now + item.cycles);
      live += item.readers != 0 ? 1 : 0;
      for (Set left = item.reads; left != 0; left &= left - 1)
        live -= --items_[std::countr_zero(left)].readers == 0 ? 1 : 0;
      issued = (issued + 1) % kIssueWidth;
      now += issued == 0 ? 1 : 0;
    }
  }

  MachineFunction& function_;
  const Target& target_;
  Cycles cycles_;
  Table<VReg, Maker> makers_;
  std::array<Item, kMostInRegion> items_;
  u32 region_ = 0;
};

}  // namespace

void schedule_in_order(MachineFunction& function, unsigned (*cycles)(const MachineFunction&, const Inst&)) {
  if (!function.info.optimise) return;
  Scheduler scheduler(function, cycles);
  for (const BlockId id : function.order) scheduler.run(function.blocks[id].insts);
}

}  // namespace tessera
