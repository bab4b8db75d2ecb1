// Conditional execution, once the blocks have their order. A short block that only a branch leads to is merged into
// that branch's block, and Thumb gets its `it` instructions.
#include <algorithm>

#include "targets/arm/hooks.h"
#include "targets/arm/operands.h"
#include "targets/arm/target.h"

namespace tessera::arm {
namespace {

constexpr unsigned kLongestRun = 4;
constexpr float kMispredictionCost = 2;  // in instructions, for each time that the less likely way is taken
constexpr i64 kLinkBit = 1 << number_of(reg::lr), kCounterBit = 1 << number_of(reg::pc);

bool leaves(const Inst& inst) {
  return target()[inst].is(InstInfo::kLeaves) || (inst.opcode == POP && (inst[0].imm & kCounterBit) != 0);
}

bool is_conditional_move(const Inst& inst) { return target()[inst].is(InstInfo::kPredicated); }

class Predicator {
 public:
  explicit Predicator(MachineFunction& function)
      : function_(function),
        target_(function.info.target),
        thumb_(is_thumb(function.info)),
        arrivals_(function.info.arena, function.blocks.size()) {}

  void run() {
    for (const BlockId id : function_.order) tidy(function_.blocks[id]);
    if (is_thumb1(function_.info)) return;
    if (function_.info.optimise) merge_blocks();
    for (const BlockId id : function_.order) {
      Vec<Inst>& insts = function_.blocks[id].insts;
      if (mark_free_flags(insts) && thumb_) add_blocks(insts);
    }
  }

 private:
  static constexpr u32 kMerged = ~u32{0};

  // A block's instructions but for a final jump, if they can all be conditional.
  struct Body {
    BlockId block;
    std::span<const Inst> insts;
    unsigned length = 0;
    BlockId next;  // where it goes on; none if it leaves the function
    bool jumps = false;
  };

  void tidy(MachineBlock& block) {
    Vec<Inst>& insts = block.insts;
    size_t kept = 0;
    for (Inst inst : insts) {
      inst.flags &= Inst::kOrdered;
      if (inst.opcode == RET && kept != 0 && insts[kept - 1].opcode == POP &&
          (insts[kept - 1][0].imm & kLinkBit) != 0) {
        insts[kept - 1][0].imm ^= kLinkBit | kCounterBit;
        function_.absorb(insts[kept - 1], inst);
      } else if (inst.opcode != kNop && inst.opcode != kEntry) {
        insts[kept++] = inst;
      }
    }
    insts.resize(kept);
    for (const MachineEdge& edge : block.edges) ++arrivals_[edge.to];
  }

  bool can_be_conditional(const Inst& inst) const {
    if (leaves(inst) || inst.opcode == POP || inst.opcode == VPOP) return true;
    const InstInfo& described = target_[inst];
    return inst.opcode >= kFirstOpcode && !has_literal(inst) && inst.opcode != ABSOLUTE &&
           (described.features & feature::neon) == 0 && !is_predicated(inst) &&
           !described.is(InstInfo::kReadsFlags | InstInfo::kWritesFlags | InstInfo::kSideEffect |
                         InstInfo::kTerminator);
  }

  // `after` is the block that follows it, if it may fall into that.
  std::optional<Body> body_of(BlockId id, BlockId after) const {
    const MachineBlock& block = function_.blocks[id];
    if (arrivals_[id] != 1 || block.address_taken || block.insts.empty() || block.insts.size() > kLongestRun + 1)
      return std::nullopt;
    Body body{.block = id, .insts = block.insts, .jumps = block.insts.back().opcode == kJump};
    if (body.jumps) {
      body.next = block.edges[block.insts.back()[0].index].to;
      body.insts = body.insts.first(body.insts.size() - 1);
    } else if (!leaves(block.insts.back())) {
      if (!after || block.edges.size() != 1 || block.edges[0].to != after) return std::nullopt;
      body.next = after;
    }
    for (const Inst& inst : body.insts) {
      if (!can_be_conditional(inst)) return std::nullopt;
      body.length += length_of(inst, thumb_);
    }
    return body.length <= kLongestRun ? std::optional(body) : std::nullopt;
  }

  bool pays(unsigned length, float with_branch, float probability) const {
    const float doubt = kMispredictionCost * std::min(probability, 1 - probability);
    return function_.info.opt_size || static_cast<float>(length + (thumb_ ? 1 : 0)) <= 1 + with_branch + doubt;
  }
  static float cost(const Body& body) { return static_cast<float>(body.length + (body.jumps ? 1 : 0)); }

  void absorb(MachineBlock& block, const Body& body, unsigned condition) {
    for (Inst inst : body.insts) {
      predicate(inst, condition);
      inst.note = 0;  // it may leave the old value
      block.insts.push_back(inst);
    }
    arrivals_[body.block] = kMerged;
  }

  BlockId next_after(u32& at) const {
    while (++at < function_.order.size())
      if (arrivals_[function_.order[at]] != kMerged) return function_.order[at];
    return {};
  }

  void merge_into(u32 at) {
    MachineBlock& block = function_.blocks[function_.order[at]];
    if (block.insts.empty() || block.insts.back().opcode != BCC || block.edges.size() != 2) return;
    const unsigned condition = block.insts.back()[0].imm;
    const MachineEdge& edge = block.edges[block.insts.back()[1].index];
    const float taken = edge.frequency / std::max(block.edges[0].frequency + block.edges[1].frequency, 1e-30F);
    const BlockId first = next_after(at), second = next_after(at), third = next_after(at);
    if (!first || first == edge.to) return;
    const std::optional<Body> skipped = edge.to == second ? body_of(first, second) : std::nullopt;
    const std::optional<Body> reached = body_of(edge.to, edge.to == second ? third : BlockId());

    const bool is_diamond =
        skipped && reached && third && skipped->next == third && reached->next == third &&
        pays(skipped->length + reached->length, (1 - taken) * cost(*skipped) + taken * cost(*reached), taken);
    const bool is_skip = skipped && (!skipped->next || skipped->next == second) &&
                         pays(skipped->length, (1 - taken) * cost(*skipped), taken);
    const bool is_detour =
        reached && (!reached->next || reached->next == first) && pays(reached->length, taken * cost(*reached), taken);
    if (!is_diamond && !is_skip && !is_detour) return;
    block.insts.pop_back();
    if (is_diamond || is_skip) absorb(block, *skipped, condition ^ 1);
    if (is_diamond || !is_skip) absorb(block, *reached, condition);
  }

  void merge_blocks() {
    Vec<BlockId>& order = function_.order;
    ++arrivals_[order[0]];
    for (u32 at = 0; at < order.size(); ++at)
      if (arrivals_[order[at]] != kMerged) merge_into(at);
    order.resize(std::remove_if(order.begin(), order.end(), [&](BlockId id) { return arrivals_[id] == kMerged; }) -
                 order.begin());
  }

  // Returns whether any instruction is conditional.
  bool mark_free_flags(std::span<Inst> insts) const {
    bool is_live = false, is_any_conditional = false;
    for (size_t i = insts.size(); i-- > 0;) {
      Inst& inst = insts[i];
      const InstInfo& described = target_[inst];
      if (is_conditional_move(inst)) predicate(inst, inst[inst.count - 1].imm);
      if (is_predicated(inst) || described.is(InstInfo::kReadsFlags)) {
        is_any_conditional |= is_predicated(inst);
        is_live = true;
      } else if (described.is(InstInfo::kWritesFlags)) {
        is_live = false;
      } else if (!is_live) {
        inst.flags |= kMayChangeFlags;
      }
    }
    return is_any_conditional;
  }

  // A block's mask has the low bit of each later condition, and then a one.
  void add_blocks(Vec<Inst>& insts) const {
    Vec<Inst> out(function_.info.arena);
    out.reserve(insts.size() + 2);
    Operand* open = nullptr;
    unsigned covered = 0;
    for (const Inst& inst : insts) {
      const unsigned condition = condition_of(inst);
      const unsigned length = !is_predicated(inst) ? 0 : is_conditional_move(inst) ? 1 : length_of(inst, true);
      if (length == 0 || covered + length > kLongestRun || (open != nullptr && (open[0].imm ^ condition) > 1))
        open = nullptr;
      if (length != 0 && open == nullptr) {
        out.push_back(function_.make(IT, {number(condition), number(0)}));
        open = out.back().data;
        covered = 0;
      }
      for (unsigned i = 0; i < length; ++i, ++covered) {
        const i64 place = 16 >> covered;
        open[1].imm = ((open[1].imm & ~place) | (covered != 0 ? (condition & 1) * place : 0) | place >> 1) & 15;
      }
      out.push_back(inst);
      if (leaves(inst)) open = nullptr;
    }
    insts = out;
  }

  MachineFunction& function_;
  const Target& target_;
  bool thumb_;
  Table<BlockId, u32> arrivals_;
};

}  // namespace

unsigned length_of(const Inst& inst, bool thumb) {
  if (inst.opcode == MOVI) return making_of(inst[1].imm, thumb) == Making::Halves ? 2 : 1;
  return target()[inst].length + (inst.opcode == ENTRY && thumb ? 1 : 0);
}

void predicate_code(MachineFunction& function) { Predicator(function).run(); }

}  // namespace tessera::arm
