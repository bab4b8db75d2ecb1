// Blocks that end alike and go to the same places share their common tail. Blocks are taken last first, so what one
// leads to has mostly been merged already, and whole trees of clean-ups fold up in one pass.
//
// Registers are physical and the frame is fixed, so equal instructions do the same. A tail starts only where the flags
// are dead. A block that changes how the frame is unwound is merged whole or not at all.
#include <algorithm>
#include <utility>

#include "finish/late/layout.h"

namespace tessera {
namespace {

constexpr unsigned kMostRivals = 6;
constexpr float kSeldomRun = 1.0F / 8, kOftenRun = 2;

bool have_same_clauses(const LandingPad* a, const LandingPad* b) {
  const auto are_alike = [](const LandingPad::Clause& x, const LandingPad::Clause& y) {
    return x.is_filter == y.is_filter && std::ranges::equal(x.types, y.types);
  };
  return a == b || (a != nullptr && b != nullptr && a->is_cleanup == b->is_cleanup &&
                    std::ranges::equal(a->clauses, b->clauses, are_alike));
}

class TailMerger {
 public:
  explicit TailMerger(MachineFunction& function)
      : function_(function),
        info_(function.info),
        states_(info_.arena, function.blocks.size()),
        entries_(info_.arena),
        buckets_(info_.arena.array<u32>(std::bit_ceil(function.order.size()), kNoEntry)) {}

  bool run() {
    entries_.reserve(function_.order.size());
    for (u32 i = function_.order.size(); --i != 0;) offer(function_.order[i]);
    if (!has_merged_) return false;
    Vec<BlockId> order(info_.arena);
    for (const BlockId first : function_.order)
      for (BlockId id = first; id; id = states_[id].tail) order.push_back(id);
    function_.order = order;
    return true;
  }

 private:
  static constexpr u32 kNoEntry = ~0U;
  struct State {
    BlockId same_as;  // it only jumps there now
    BlockId tail;     // that has been cut from it, and follows it in the order
    u32 key = 0;
  };
  struct Entry {
    BlockId block;
    u32 next;
  };

  bool is_ending(const Inst& inst) const {
    return info_.target[inst].is(InstInfo::kTerminator) || info_.is_invoke(inst.site);
  }

  // Of where it goes, and of the last instruction that does not only choose the way.
  u32 key_of(const MachineBlock& block) const {
    u64 hash = block.starts_frameless ? 1 : 0;
    for (const MachineEdge& edge : block.edges) hash = hash * 61 + edge.to.index;
    const Inst* last = &block.insts.back();
    while (last != block.insts.begin() && last->site == 0 && info_.target[*last].is(InstInfo::kTerminator)) --last;
    hash = hash * 61 + last->opcode;
    for (const Operand& operand : last->operands())
      hash = hash * 61 + operand.index + operand.imm + index_of(operand.reg);
    return hash * 0x9E3779B97F4A7C15 >> 32;
  }

  void list(BlockId id) { list(id, key_of(function_.blocks[id])); }
  void list(BlockId id, u32 key) {
    states_[id].key = key;
    u32& first = buckets_[states_[id].key & (buckets_.size() - 1)];
    entries_.push_back({id, first});
    first = entries_.size() - 1;
  }

  void offer(BlockId id) {
    const MachineBlock& block = function_.blocks[id];
    if (block.address_taken || block.edges.size() > 2) return;
    if (block.insts.empty()) {
      if (unreachable_ && block.edges.empty()) states_[id].same_as = unreachable_;
      if (!unreachable_ && block.edges.empty()) unreachable_ = id;
      return;
    }
    if (!block.edges.empty() && block.insts.back().opcode != kJump) return;
    for (MachineEdge& edge : block.edges)
      if (states_[edge.to].same_as) edge.to = states_[edge.to].same_as;
    u32 key = key_of(block);
    for (; merge_with_rival(id, key); key = key_of(function_.blocks[id]))
      if (states_[id].same_as) return;
    list(id, key);
  }

  bool are_alike(const Inst& a, const Inst& b) const {
    if (a.opcode != b.opcode || a.flags != b.flags || !std::ranges::equal(a.operands(), b.operands())) return false;
    if (a.site == 0 || b.site == 0) {
      // A trap's address tells which check has failed.
      const bool is_special = a.opcode != kUnwind && info_.target[a].is(InstInfo::kSideEffect) && !is_ending(a);
      return a.site == b.site && !is_special;
    }
    const CallSite &x = info_.sites[a.site - 1], &y = info_.sites[b.site - 1];
    return !x.stays_apart && !y.stays_apart && !x.returns_twice && !y.returns_twice && x.clobbers == y.clobbers &&
           x.half_kept == y.half_kept && x.popped_bytes == y.popped_bytes && x.stack_shift == y.stack_shift &&
           x.restores_base_pointer == y.restores_base_pointer && have_same_clauses(x.landing_pad, y.landing_pad);
  }

  bool must_stay_whole(const MachineBlock& block) const {
    return info_.target[block.insts.back()].is(InstInfo::kLeaves) ||
           std::ranges::count(block.insts, Opcode{kUnwind}, &Inst::opcode) != 0;
  }

  // How many instructions the two can share.
  u32 common_tail(const MachineBlock& a, const MachineBlock& b) const {
    if (a.starts_frameless != b.starts_frameless ||
        !std::ranges::equal(a.edges, b.edges, {}, &MachineEdge::to, &MachineEdge::to))
      return 0;
    u32 length = 0;
    bool flags_live = false;
    for (u32 i = a.insts.size(), j = b.insts.size(); i != 0 && j != 0 && are_alike(a.insts[--i], b.insts[--j]);) {
      const InstInfo& described = info_.target[a.insts[i]];
      flags_live = described.is(InstInfo::kReadsFlags) || (flags_live && !described.is(InstInfo::kWritesFlags));
      if (!flags_live && (i == 0 || !is_ending(a.insts[i - 1])) && (j == 0 || !is_ending(b.insts[j - 1])))
        length = a.insts.size() - i;
    }
    const bool is_whole = length == a.insts.size() && length == b.insts.size();
    return is_whole || (length != 0 && !must_stay_whole(a) && !must_stay_whole(b)) ? length : 0;
  }

  // One of the two may take a further jump.
  bool is_worth_sharing(const MachineBlock& a, const MachineBlock& b, u32 length) const {
    if (length == a.insts.size() && length == b.insts.size()) return true;
    // Each way to an indirect jump gets a copy of it, which is predicted on its own.
    if (a.loop_depth != 0 && a.edges.size() == 1) {
      const MachineBlock& next = function_.blocks[a.edges[0].to];
      if (info_.opt_size ? is_computed_goto(function_, next) : next.edges.size() > 2) return false;
    }
    const float frequency = info_.opt_size ? 0 : std::min(a.frequency, b.frequency);
    if (length == a.insts.size() || length == b.insts.size()) ++length;
    return length >= (frequency < kSeldomRun ? 3U : (frequency < kOftenRun ? 4U : 12U));
  }

  bool merge_with_rival(BlockId id, u32 key) {
    const MachineBlock& block = function_.blocks[id];
    BlockId best;
    u32 longest = 0, tried = 0;
    for (u32 at = buckets_[key & (buckets_.size() - 1)]; at != kNoEntry && tried++ < kMostRivals;
         at = entries_[at].next) {
      const BlockId rival = entries_[at].block;
      if (states_[rival].key != key) continue;
      const u32 length = common_tail(block, function_.blocks[rival]);
      if (length <= longest || !is_worth_sharing(block, function_.blocks[rival], length)) continue;
      longest = length;
      best = rival;
    }
    if (!best) return false;
    share(id, longest == function_.blocks[best].insts.size() ? best : cut_tail(best, longest));
    return has_merged_ = true;
  }

  BlockId cut_tail(BlockId id, u32 length) {
    MachineBlock tail = function_.blocks[id];
    const Vec<Inst> whole = std::exchange(tail.insts, Vec<Inst>(info_.arena));
    tail.insts.append(whole.slice(whole.size() - length, length));
    tail.note = 0;
    const BlockId added = function_.blocks.add(tail);
    states_.push_back({.tail = states_[id].tail});
    states_[id].tail = added;
    end_with_jump(id, length, added);
    list(added);
    list(id);
    return added;
  }

  void share(BlockId id, BlockId into) {
    const MachineBlock& block = function_.blocks[id];
    MachineBlock& tail = function_.blocks[into];
    const u32 length = tail.insts.size();
    for (u32 i = 0; info_.debug != nullptr && i < length; ++i)
      join_origins(tail.insts[i], block.insts[block.insts.size() - length + i]);
    tail.frequency += block.frequency;
    tail.loop_depth = std::max(tail.loop_depth, block.loop_depth);
    for (size_t i = 0; i < tail.edges.size(); ++i) tail.edges[i].frequency += block.edges[i].frequency;
    if (length == block.insts.size()) states_[id].same_as = into;
    end_with_jump(id, length, into);
  }

  // An instruction that stands for two lines has neither.
  void join_origins(Inst& kept, const Inst& gone) const {
    if (function_.gives_reasons()) return function_.absorb(kept, gone);
    const Vec<SourceLocation>& locations = info_.debug->source.source_map.locations;
    const auto place_of = [&](u32 origin) {
      const SourceLocation location = origin - 1 < locations.size() ? locations[origin - 1] : SourceLocation();
      return std::tuple(location.scope, location.inlined_at, location.line);
    };
    if (place_of(kept.origin) != place_of(gone.origin)) kept.origin = 0;
  }

  void end_with_jump(BlockId id, u32 replaced, BlockId to) {
    MachineBlock& block = function_.blocks[id];
    block.insts.resize(block.insts.size() - replaced);
    block.insts.push_back(function_.make(kJump, {Operand::edge(0)}));
    block.edges = info_.arena.array<MachineEdge>(1, {to, block.frequency});
  }

  MachineFunction& function_;
  const FunctionInfo& info_;
  Table<BlockId, State> states_;
  Vec<Entry> entries_;  // those whose block has changed since then have another key
  std::span<u32> buckets_;
  BlockId unreachable_;  // the one empty block that stands for all
  bool has_merged_ = false;
};

}  // namespace

bool merge_tails(MachineFunction& function) { return TailMerger(function).run(); }

}  // namespace tessera
