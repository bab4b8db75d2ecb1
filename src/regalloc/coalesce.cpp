// Joins values into webs wherever a move would connect them and they are never live together, the most frequent move
// first. It may be this eager because splitting can take a web apart again, at better places.
//
// A join costs as much as the segments that it compares and shifts. When the work runs out only cheap ones are made, so
// what would be one vast web becomes several, with moves between them.
#include <algorithm>

#include "regalloc/allocation.h"

namespace tessera::regalloc {
namespace {

struct Affinity {
  Cost cost;
  u32 order;
  VReg first;
  VReg second;
};

bool overlap(std::span<const Segment> few, std::span<Segment> many) {
  for (const Segment& segment : few) {
    const Segment* next = segment_after(many, segment.from);
    many = many.subspan(next - many.data());
    if (many.empty()) return false;
    if (next->from < segment.to) return true;
  }
  return false;
}

class Coalescer {
 public:
  explicit Coalescer(Allocation& state)
      : state_(state),
        affinities_(state.arena),
        work_(state.allowed_work()),
        // A second return from a call finds a value in its slot only if no other has been there.
        enabled_(!state.info.frame().calls_returns_twice) {}

  void run() {
    note_edges();
    if (!state_.ties.empty()) trace_destinies();
    for (Tie& tie : state_.ties) note_tie(tie);
    std::sort(affinities_.begin(), affinities_.end(), [](const Affinity& left, const Affinity& right) {
      return left.cost != right.cost ? left.cost > right.cost : left.order < right.order;
    });
    for (const Affinity& affinity : affinities_) join(affinity.first, affinity.second);
    for (const VReg id : state_.defined) find(id);
    for (const Tie& tie : state_.ties) {
      const VReg def = def_of(tie);
      if (state_.values[def].origin != Value::Origin::Tied && find(def) == find(use_of(tie))) bind(tie);
    }
  }

 private:
  static VReg use_of(const Tie& tie) { return (*tie.inst)[tie.use].vreg(); }
  static VReg def_of(const Tie& tie) { return (*tie.inst)[(*tie.inst)[tie.use].variant].vreg(); }

  WebId find(VReg id) {
    WebId& web = state_.values[id].web;
    while (state_.values[VReg(web.index)].web != web) {
      WebId& parent = state_.values[VReg(web.index)].web;
      web = parent = state_.values[VReg(parent.index)].web;
    }
    return web;
  }

  void add_affinity(Cost cost, VReg first, VReg second) {
    affinities_.push_back({cost, affinities_.size(), first, second});
  }

  void note_edges() {
    for (const Block& block : state_.blocks) {
      const std::span<const VReg> params = block.machine->params;
      if (params.empty()) continue;
      for (const Edge* edge : block.in) {
        for (size_t i = 0; i < params.size(); ++i) {
          const VReg arg = edge->machine->args[i];
          if (arg && arg != params[i] && state_.web_of(arg).remat == nullptr) add_affinity(edge->cost, params[i], arg);
        }
      }
    }
  }

  // The operand that could be the tied one instead, if any.
  Operand* alternative(const Tie& tie) const {
    const u8* pair = state_.target[*tie.inst].commutes;
    if (pair[0] == pair[1] || (pair[0] != tie.use && pair[1] != tie.use)) return nullptr;
    Operand& other = (*tie.inst)[pair[0] + pair[1] - tie.use];
    const bool alike = other.is_virtual() && other.reg == Reg::None && other.part() == (*tie.inst)[tie.use].part();
    return alike && !other.is_tied() ? &other : nullptr;
  }

  // Notes the block parameter that each value's register may end up as, through a chain of ties.
  void trace_destinies() {
    destinies_ = state_.arena.array<VReg>(state_.values.size());
    roots_ = state_.arena.array<VReg>(state_.values.size());
    for (const Affinity& affinity : std::span(affinities_.data(), affinities_.size())) {
      // The earliest parameter wins, since that is the one that a loop carries.
      if (!destinies_[affinity.second.index]) destinies_[affinity.second.index] = affinity.first;
    }
    for (size_t i = state_.ties.size(); i-- != 0;) {
      const Tie& tie = state_.ties[i];
      const VReg destiny = destinies_[def_of(tie).index];
      if (!destiny) continue;
      if (!destinies_[use_of(tie).index]) destinies_[use_of(tie).index] = destiny;
      if (const Operand* other = alternative(tie); other != nullptr && !destinies_[other->index])
        destinies_[other->index] = destiny;
    }
  }

  VReg root_of(VReg id) const { return roots_[id.index] ? roots_[id.index] : id; }

  // The segment of `id` that a read by `step` ends, if there is one.
  Segment* last_read(VReg id, u32 step) {
    const std::span<Segment> segments = state_.webs[find(id)].segments();
    Segment* segment = segment_after(segments, reads_at(step));
    const bool ends = segment != segments.data() + segments.size() && segment->to == writes_at(step);
    return ends && segment->value == id ? segment : nullptr;
  }

  // How well `id` would do as the tied use.
  int merit(VReg id, const Tie& tie) {
    if (last_read(id, tie.step) == nullptr) return state_.webs[find(id)].remat != nullptr ? 1 : 0;
    const VReg destiny = destinies_[def_of(tie).index];
    const VReg root = root_of(id);
    if (destiny && (root == destiny || root == destinies_[destiny.index])) return 5;
    const Value& origin = state_.values[root];
    if (destiny && origin.origin == Value::Origin::Param) return 4;
    // A value from afar may be spilled, and only the other operand can come from memory.
    return origin.block == state_.steps[tie.step].block ? 3 : 2;
  }

  // Whether `from` starts in one fixed register and `to` ends in another. The instruction can then do the move too.
  bool changes_fixed_register(VReg from, VReg to) const {
    const Value &source = state_.values[from], &result = state_.values[to];
    if (source.origin != Value::Origin::Fixed || result.far_uses != kNone || result.end / 2 >= state_.steps.size())
      return false;
    for (const Inst& inst : state_.steps[result.end / 2].insts())
      for (const Operand& operand : inst.operands())
        if (operand.is_virtual() && operand.vreg() == to && operand.reg != Reg::None)
          return operand.reg != source.fixed;
    return false;
  }

  void note_tie(const Tie& tie) {
    if (Operand* other = alternative(tie); other != nullptr && merit(other->vreg(), tie) > merit(use_of(tie), tie))
      std::swap(other->index, (*tie.inst)[tie.use].index);
    const VReg use = use_of(tie);
    const VReg def = def_of(tie);
    const bool dies = last_read(use, tie.step) != nullptr;
    if (!state_.may_untie(*tie.inst) || state_.values[def].def == reads_at(tie.step)) bind(tie);
    if (!dies || (state_.values[def].origin != Value::Origin::Tied && changes_fixed_register(use, def))) return;
    roots_[def.index] = root_of(use);
    const Value& source = state_.values[use];
    const u32 block = state_.steps[tie.step].block;
    if (source.block == block && source.origin != Value::Origin::Param && state_.values[def].far_uses == kNone)
      join(def, use);
    else
      add_affinity(state_.blocks[block].cost, def, use);
  }

  // Makes the tied def start with a move in the gap before its instruction.
  void bind(const Tie& tie) {
    const VReg use = use_of(tie);
    const VReg def = def_of(tie);
    Value& value = state_.values[def];
    const bool early = value.def == reads_at(tie.step);
    Segment* const first = segment_after(state_.webs[find(def)].segments(), writes_at(tie.step));
    Segment* const last = last_read(use, tie.step);
    value.origin = Value::Origin::Tied;
    value.source = use.index;
    value.def = first->from = reads_at(tie.step);
    if (redirect_other_reads(tie, early) && last != nullptr) {
      last->to = reads_at(tie.step);
      if (last->from == last->to) remove(state_.webs[find(use)], last);
    }
  }

  // Lets the instruction's other reads of the tied value use the def's register. False if some read is left.
  bool redirect_other_reads(const Tie& tie, bool early) {
    const VReg use = use_of(tie);
    const VReg def = def_of(tie);
    bool all = true;
    for (Operand& operand : tie.inst->operands()) {
      if (!operand.is_virtual() || operand.vreg() != use || operand.reg != Reg::None || operand.is_tied()) continue;
      Web& web = state_.webs[find(def)];
      const VRegInfo source = state_.webs[find(use)].info;
      const RegClassId common = state_.common_class(web.info.reg_class, source.reg_class);
      if (early || common == RegClassId::None) {
        all = false;
        continue;
      }
      web.info = {common, std::max(web.info.bytes, source.bytes)};
      ++web.use_capacity;
      operand.index = def.index;
    }
    return all && state_.steps[tie.step].count == 1;
  }

  static void remove(Web& web, Segment* segment) {
    std::copy(segment + 1, web.first_segment + web.segment_count, segment);
    --web.segment_count;
  }

  void join(VReg first, VReg second) {
    if (!enabled_ || state_.values[first].ends_block || state_.values[second].ends_block) return;
    WebId kept = find(first);
    WebId merged = find(second);
    if (kept == merged) return;
    if (state_.webs[kept].segment_count < state_.webs[merged].segment_count) std::swap(kept, merged);
    Web& large = state_.webs[kept];
    Web& small = state_.webs[merged];
    const RegClassId common = state_.common_class(large.info.reg_class, small.info.reg_class);
    if (common == RegClassId::None || large.remat != nullptr || small.remat != nullptr) return;
    if (large.stays_in_memory || small.stays_in_memory || !can_afford(large, small)) return;
    if (overlap(small.segments(), large.segments())) return;
    insert(large, small.segments());
    large.info = {common, std::max(large.info.bytes, small.info.bytes)};
    large.use_capacity += small.use_capacity;
    small.segment_count = 0;
    state_.values[VReg(merged.index)].web = kept;
  }

  bool can_afford(const Web& large, const Web& small) {
    constexpr u32 kShiftedAtOnce = 8;
    if (large.segment_count < kShiftedAtOnce || small.segment_count == 0) return true;
    const Segment* const first_shifted = segment_after(large.segments(), small.first_segment->from);
    const i64 cost = small.segment_count + (large.first_segment + large.segment_count - first_shifted) / kShiftedAtOnce;
    work_ += state_.limit.per_step;
    if (cost > work_) return false;
    work_ -= cost;
    return true;
  }

  void insert(Web& web, std::span<const Segment> added) {
    const u32 total = web.segment_count + added.size();
    if (total > web.segment_capacity) {
      web.segment_capacity = 2 * total;
      Segment* larger = state_.arena.uninitialised<Segment>(web.segment_capacity);
      std::copy_n(web.first_segment, web.segment_count, larger);
      web.first_segment = larger;
    }
    Segment* unmoved = web.first_segment + web.segment_count;
    for (size_t count = added.size(); count != 0; --count) {
      Segment* later = segment_after({web.first_segment, unmoved}, added[count - 1].from);
      std::copy_backward(later, unmoved, unmoved + count);
      later[count - 1] = added[count - 1];
      unmoved = later;
    }
    web.segment_count = total;
  }

  Allocation& state_;
  Vec<Affinity> affinities_;
  i64 work_;
  std::span<VReg> destinies_;
  std::span<VReg> roots_;  // for a tied def, the value that its chain of ties starts from
  bool enabled_;
};

}  // namespace

void coalesce(Allocation& state) { Coalescer(state).run(); }

}  // namespace tessera::regalloc
