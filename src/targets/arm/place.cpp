// What depends on distances in the code: islands of constants, jump tables, `cbz`, and the form of each branch.
//
// It is all decided from upper bounds, so that it holds whichever forms the encoder or the assembler then chooses. They
// are four bytes for each instruction, unless the code is tight: Thumb-1, or Thumb for size. Then they are exact.
//
// A sweep places everything, given the way that each branch takes. If one then fails to reach, it takes a longer way
// in the next sweep, and never goes back. Only the last sweep writes. A label is the number of a block, and those that
// are added here are empty and in no order.
#include <algorithm>

#include "finish/frame/unwind.h"
#include "machine/inline_asm.h"
#include "support/error.h"
#include "targets/arm/encoder.h"
#include "targets/arm/hooks.h"

namespace tessera::arm {
namespace {

constexpr i64 kWordReach = 4092, kShortReach = 1020, kZeroTestReach = 126;
constexpr i64 kNarrowBranchReach = 252, kNarrowJumpReach = 2044;
constexpr i64 kBranchReach = (1 << 20) - 8, kLinkReach = (1 << 22) - 8, kJumpReach = (1 << 24) - 8;
constexpr i64 kByteTableReach = 510, kHalfTableReach = 131070;
// After this much loose code, an island goes where it needs no jump around it, in reach of Thumb's narrow loads.
constexpr i64 kIslandSpacing = 640;
constexpr i64 kIslandOverhead = 8;  // the jump around it, and padding
constexpr i64 kLongestBlock = 36;   // an `it` with what it covers
constexpr i64 kMostGrowth = 40;     // what a far branch may add to an instruction
constexpr unsigned kExactSweeps = 4;

// From the shortest. The first two are one instruction. The others skip a jump, if they have a condition.
enum class Way : u8 { Narrow, Wide, PastNarrow, PastWide, Anywhere };

i64 assembly_bytes(std::string_view text) {
  constexpr std::string_view kUnbounded[] = {".space",  ".skip", ".zero", ".fill", ".rept",  ".irp",
                                             ".incbin", ".org",  ".ds",   ".asci", ".string"};
  constexpr i64 kMostPerLine = 16, kMostPadding = 1 << 16;
  const auto has = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
  if (std::ranges::any_of(kUnbounded, has)) return 2 * kJumpReach;
  const auto counts = [&](char c) { return c == '\n' || c == ';' || (c == ',' && has(".")); };
  return kMostPerLine * (1 + std::ranges::count_if(text, counts)) + (has("align") ? kMostPadding : 0);
}

bool is_branch(const Inst& inst) { return inst.opcode == kJump || inst.opcode == BCC; }
bool is_table_jump(const Inst& inst) { return inst.opcode == TABLE_JUMP || inst.opcode == SHORT_TABLE_JUMP; }

bool never_falls_through(const Target& target, std::span<const Inst> insts) {
  if (insts.empty() || is_predicated(insts.back())) return false;
  const Inst& last = insts.back();
  return (target[last].is(InstInfo::kTerminator) && !target[last].is(InstInfo::kConditional)) ||
         (last.opcode == POP && last[0].imm >> number_of(reg::pc) != 0);
}

class Placer {
 public:
  explicit Placer(MachineFunction& function)
      : function_(function),
        info_(function.info),
        thumb_(is_thumb(info_)),
        is_tight_(thumb_ && (is_thumb1(info_) || info_.opt_size)),
        saves_link_(std::ranges::any_of(function.steps_into_frame, is_saving_link)),
        blocks_(info_.arena, function.blocks.size()) {}

  void run() {
    if (measure()) {
      for (unsigned sweeps = 1; sweep(), lengthen(); ++sweeps)
        if (sweeps >= kExactSweeps) margin_ = 2 * margin_ + 16;
    }
    writes_ = true;
    sweep();
    for (const ZeroTest& test : zero_tests_) use_zero_test(test);
    function_.blocks.resize(labels_, MachineBlock(info_.arena));
  }

 private:
  struct Step {
    u32 bytes;
    Way way;        // of a branch
    bool is_plain;  // it is copied as it is
  };
  // An edge that the entries cannot reach goes by a jump after them.
  struct JumpTable {
    i64 start = 0;
    i64 end = 0;
    u8 entry_bytes = 1;
    std::span<std::optional<Way>> detours = {};
  };
  struct Block {
    i64 start = 0;
    i64 to_next_gap = 0;  // from its end, to the next place where no code falls through
    JumpTable* table = nullptr;
  };
  struct Branch {
    Way* way;
    i64 at;
    BlockId to;
    bool is_conditional;
  };
  struct Literal {
    Operand value;
    u32 label;
    u8 words;
    bool is_relative;
  };
  // A comparison with zero and the branch after it.
  struct ZeroTest {
    BlockId block;
    u32 index;
    i64 end;
  };

  static bool is_saving_link(const Inst& step) {
    return unwind::step_of(step).kind == UnwindStep::Kind::Saved && unwind::step_of(step).reg == number_of(reg::lr);
  }
  i64 padding_before(BlockId id) const { return static_cast<i64>(low_bits(function_.blocks[id].align_log2) & ~u64{1}); }
  bool is_short(const Inst& literal) const { return is_tight_ && is_low(literal[0].reg); }

  // Branches and tables have none of their own.
  i64 bytes_of(const Inst& inst, EmitContext& trial) const {
    if (inst.opcode == kInlineAsm) return assembly_bytes(statement_of(info_, inst).text);
    if (inst.opcode == SPACE) return inst[1].imm;
    if (inst.opcode < kFirstOpcode || inst.opcode == BCC || is_table_jump(inst)) return 0;
    if (!is_tight_) return i64{4} * length_of(inst, thumb_);
    if (has_literal(inst)) return i64{is_short(inst) ? 2 : 4} * length_of(inst, thumb_);
    const size_t before = trial.out.data().size();
    encode(trial, inst);
    return static_cast<i64>(trial.out.data().size() - before);
  }

  // Returns whether any distance may be too long for its first way.
  bool measure() {
    EmitContext trial(function_);
    i64 most = 0;
    for (const BlockId id : function_.order) {
      MachineBlock& block = function_.blocks[id];
      if (!has_barriers(info_) && is_thumb1(info_)) block.align_log2 = 0;  // its no-op is another
      for (const Inst& inst : block.insts) {
        const bool is_plain = !is_branch(inst) && !has_literal(inst) && !is_table_jump(inst) && inst.opcode != kNop;
        steps_.push_back({static_cast<u32>(bytes_of(inst, trial)), is_tight_ ? Way::Narrow : Way::Wide, is_plain});
        blocks_[id].start += steps_.back().bytes + (is_branch(inst) ? 4 : 0);
        most += has_literal(inst) ? 4 * kIslandOverhead : 0;
      }
      most += blocks_[id].start + (padding_before(id) != 0 ? padding_before(id) + kIslandOverhead : 0);
      if (block.insts.empty() || !is_table_jump(block.insts.back())) continue;
      blocks_[id].table = info_.arena.array<JumpTable>(1).data();
      blocks_[id].table->detours = info_.arena.array<std::optional<Way>>(block.edges.size());
      most += kJumpReach;
    }
    for (size_t i = function_.order.size() - 1; i-- > 0;) {
      const BlockId next = function_.order[i + 1];
      const bool has_gap = never_falls_through(info_.target, function_.blocks[next].insts);
      blocks_[function_.order[i]].to_next_gap = blocks_[next].start + (has_gap ? 0 : blocks_[next].to_next_gap);
    }
    return most > (is_tight_ ? kNarrowBranchReach : kBranchReach);
  }

  Way way_for(const Branch& branch) const {
    const i64 distance = std::abs(blocks_[branch.to].start - branch.at) + margin_;
    const bool is_wide = has(info_, feature::wide_set);
    if (thumb_ && distance <= (branch.is_conditional ? kNarrowBranchReach : kNarrowJumpReach)) return Way::Narrow;
    if (is_wide && distance <= (branch.is_conditional && thumb_ ? kBranchReach : kJumpReach)) return Way::Wide;
    if (thumb_ && distance + 2 <= kNarrowJumpReach) return Way::PastNarrow;
    if (is_wide || has(info_, feature::baseline)) return distance + 4 <= kJumpReach ? Way::PastWide : Way::Anywhere;
    const bool may_link = saves_link_ && !function_.blocks[branch.to].starts_frameless;
    return may_link && distance + 2 <= kLinkReach ? Way::PastWide : Way::Anywhere;
  }

  bool lengthen() {
    bool is_changed = false;
    for (const Branch& branch : branches_) {
      const Way way = way_for(branch);
      is_changed |= way > *branch.way;
      *branch.way = std::max(*branch.way, way);
    }
    for (const BlockId id : function_.order)
      if (blocks_[id].table != nullptr) is_changed |= lengthen(*blocks_[id].table, function_.blocks[id].edges);
    return is_changed;
  }

  bool lengthen(JumpTable& table, std::span<const MachineEdge> edges) const {
    bool is_changed = false;
    i64 furthest = table.end - table.start;
    for (size_t i = 0; i < edges.size(); ++i) {
      const i64 distance = blocks_[edges[i].to].start - table.start;
      if (table.detours[i]) continue;
      if (distance > 0 && distance + margin_ <= kHalfTableReach) {
        furthest = std::max(furthest, distance);
        continue;
      }
      table.detours[i] = is_tight_ ? Way::Narrow : Way::Wide;
      is_changed = true;
    }
    return (furthest + margin_ > kByteTableReach && std::exchange(table.entry_bytes, 2) != 2) || is_changed;
  }

  void sweep() {
    at_ = 0;
    labels_ = function_.blocks.size();
    next_step_ = steps_.data();
    branches_.clear();
    for (size_t i = 0; i < function_.order.size(); ++i)
      place_block(function_.order[i], i + 1 < function_.order.size() ? padding_before(function_.order[i + 1]) : 0);
  }

  void append(const Inst& inst, i64 bytes) {
    if (writes_) out_.push_back(inst);
    at_ += bytes;
  }
  void emit(Opcode opcode, std::initializer_list<Operand> operands, i64 bytes, u8 flags = 0) {
    at_ += bytes;
    if (!writes_) return;
    out_.push_back(function_.make(opcode, operands));
    out_.back().flags = flags;
  }
  void bind(u32 label) { emit(LABEL, {number(label)}, 0); }
  i64 narrow_bytes() const { return is_tight_ ? 2 : 4; }
  u8 nearness() const { return is_tight_ ? kIsNear : 0; }

  void place_block(BlockId id, i64 padding_after) {
    MachineBlock& block = function_.blocks[id];
    blocks_[id].start = at_;
    out_ = Vec<Inst>(info_.arena);
    if (writes_) out_.reserve(block.insts.size());
    for (const Inst& inst : block.insts) {
      Step& step = *next_step_++;
      if (step.is_plain && (pending_.empty() || end_after(std::max(kLongestBlock, i64{step.bytes})) <= deadline_)) {
        append(inst, step.bytes);
        continue;
      }
      if (inst.opcode == kNop) continue;
      if (!pending_.empty() && !is_predicated(inst))
        make_room(inst, is_table_jump(inst) ? most_table_bytes(id) : step.bytes);
      if (is_branch(inst))
        place_branch(id, inst, step.way);
      else if (has_literal(inst))
        place_literal(inst, step.bytes);
      else if (is_table_jump(inst))
        place_table(id, inst);
      else
        append(inst, step.bytes);
    }
    if (!pending_.empty() &&
        (id == function_.order.back() || (is_island_due(id) && never_falls_through(info_.target, block.insts))))
      add_island(id != function_.order.back());
    if (!pending_.empty() && padding_after != 0) add_skipped_island();
    at_ += padding_after;
    if (writes_) block.insts = out_;
  }

  // Literals.

  bool is_island_due(BlockId id) const {
    if (!is_tight_) return at_ - first_use_ > kIslandSpacing;
    return at_ + blocks_[id].to_next_gap * 9 / 8 + 2 * kMostGrowth > deadline_;
  }
  i64 reach_of(const Inst& literal) const {
    return is_float_literal(literal) || is_short(literal) ? kShortReach : kWordReach;
  }

  i64 end_after(i64 bytes) const { return at_ + bytes + kMostGrowth + kIslandOverhead; }

  // Puts an island in the way of the code, unless it can wait until after `next`.
  void make_room(const Inst& next, i64 bytes) {
    const i64 end = end_after(next.opcode == IT ? kLongestBlock : bytes);
    if (end > deadline_ || (has_literal(next) && end + pending_bytes_ > at_ + reach_of(next))) add_skipped_island();
  }

  void add_skipped_island() {
    const u32 after = labels_++;
    const bool is_near = is_tight_ && pending_bytes_ + kIslandOverhead < kNarrowJumpReach;
    emit(SKIP, {number(kAlways), number(after)}, is_near ? 2 : 4, is_near ? kIsNear : 0);
    add_island(true);
    bind(after);
  }

  void place_literal(Inst inst, i64 bytes) {
    const Literal wanted{inst[1], labels_, static_cast<u8>(inst.opcode == VLDR_LITERAL_f64 ? 2 : 1), is_relative(inst)};
    const auto is_same = [&](const Literal& each) {
      return each.value == wanted.value && each.words == wanted.words && !each.is_relative;
    };
    const Literal* same = wanted.is_relative ? pending_.end() : std::ranges::find_if(pending_, is_same);
    inst[2].imm = same != pending_.end() ? same->label : wanted.label;
    if (pending_.empty()) first_use_ = at_, deadline_ = at_ + reach_of(inst);
    deadline_ = std::min(deadline_, at_ + reach_of(inst) - pending_bytes_);
    if (same == pending_.end()) {
      pending_bytes_ += i64{4} * wanted.words;
      pending_.push_back(wanted);
      labels_ += wanted.is_relative ? 2 : 1;
    }
    if (is_short(inst)) inst.flags |= kIsNear;
    append(inst, bytes);
  }

  void add_words(std::span<const Literal> literals, bool code_follows) {
    emit(ISLAND, {}, 2);
    for (const Literal& literal : literals) {
      bind(literal.label);
      if (literal.value.kind != Operand::Kind::Imm)
        emit(WORD_s, {literal.value, number(literal.is_relative ? literal.label + 1 : 0)}, 4);
      for (unsigned i = 0; i < literal.words && literal.value.kind == Operand::Kind::Imm; ++i)
        emit(WORD_i, {number(literal.value.imm >> 32 * i & 0xffffffff), number(0)}, 4);
    }
    if (code_follows) emit(SHORE, {}, 0);
  }

  void add_island(bool code_follows) {
    add_words(pending_, code_follows);
    pending_.clear();
    pending_bytes_ = 0;
  }

  // Branches.

  void place_branch(BlockId block, Inst inst, Way& way) {
    const bool is_conditional = inst.opcode == BCC;
    const Operand edge = inst[inst.count - 1];
    if (!writes_) branches_.push_back({&way, at_, function_.blocks[block].edges[edge.index].to, is_conditional});
    if (way <= Way::Wide) {
      inst.flags |= way == Way::Narrow ? kIsNear : 0;
      const bool has_zero_test = writes_ && thumb_ && is_conditional && inst[0].imm <= kUnequal && !out_.empty() &&
                                 out_.back().opcode == CMPZ && is_low(out_.back()[0].reg) &&
                                 (!is_thumb1(info_) || has(info_, feature::baseline));
      append(inst, way == Way::Narrow ? 2 : 4);
      if (has_zero_test) zero_tests_.push_back({block, out_.size() - 2, at_});
      return;
    }
    const u32 after = labels_++;
    if (is_conditional) emit(SKIP, {number(inst[0].imm ^ 1), number(after)}, narrow_bytes(), nearness());
    if (way == Way::PastNarrow)
      emit(kJump, {edge}, 2, kIsNear);
    else if (way == Way::PastWide)
      emit(!is_thumb1(info_) ? Opcode{kJump} : Opcode{has(info_, feature::baseline) ? WIDE_JUMP : FAR_JUMP}, {edge}, 4);
    else
      jump_anywhere(edge);
    bind(after);
  }

  // No register is free, so the address goes by the stack.
  void jump_anywhere(Operand edge) {
    if (writes_ && has(info_, feature::execute_only))
      unsupported("a jump this far is not supported in execute-only code");
    edge.imm = thumb_ ? 1 : 0;
    const Literal address{edge, std::exchange(labels_, labels_ + 2), 1, true};
    emit(PUSH, {number(3)}, narrow_bytes());
    emit(SYMBOL, {def(reg::r0), edge, number(address.label)}, 2 * narrow_bytes(), nearness());
    emit(STR_i32, {use(reg::sp), number(4), {}, number(0), use(reg::r0)}, narrow_bytes());
    emit(POP, {number(1 | 1 << number_of(reg::pc))}, narrow_bytes());
    add_words({&address, 1}, true);
  }

  // It must skip something, and inline assembly may be empty.
  void use_zero_test(const ZeroTest& test) {
    MachineBlock& block = function_.blocks[test.block];
    Inst &compare = block.insts[test.index], &branch = block.insts[test.index + 1];
    const i64 skipped = blocks_[block.edges[branch[1].index].to].start - test.end;
    if (skipped <= 0 || skipped > kZeroTestReach || !info_.statements.empty()) return;
    const auto needs_flags = [](const Inst& later) { return later.opcode == BCC || later.opcode == SKIP; };
    if (std::any_of(&branch + 1, block.insts.end(), needs_flags)) return;
    branch = function_.make(CBZ, {branch[0], compare[0], branch[1]});
    function_.inherit(branch, compare);
    compare = {};
  }

  // Jump tables.

  std::span<const u32> entries_of(BlockId id) const {
    return info_.local(SymbolId(function_.blocks[id].insts.back()[1].index)).entries;
  }
  i64 most_table_bytes(BlockId id) const {
    const JumpTable& table = *blocks_[id].table;
    i64 bytes = static_cast<i64>(entries_of(id).size() * table.entry_bytes);
    for (const std::optional<Way> way : table.detours) bytes += !way ? 0 : way == Way::Anywhere ? kMostGrowth : 4;
    return bytes;
  }

  void place_table(BlockId id, const Inst& jump) {
    JumpTable& table = *blocks_[id].table;
    const std::span<const MachineEdge> edges = function_.blocks[id].edges;
    const std::span<const u32> entries = entries_of(id);
    const bool is_narrow = jump.opcode == SHORT_TABLE_JUMP;
    const u32 start = std::exchange(labels_, labels_ + 1 + edges.size());
    emit(jump.opcode, {jump[0], {}, number(table.entry_bytes)}, is_narrow ? 6 + 2 * table.entry_bytes : 4);
    if (writes_) function_.inherit(out_.back(), jump);
    table.start = at_;
    emit(DATA, {}, 0);
    bind(start);
    for (size_t i = 0; i < align_up(entries.size(), 2 / table.entry_bytes); ++i) {
      const u32 edge = entries[i % entries.size()], to = table.detours[edge] ? start + 1 + edge : edges[edge].to.index;
      emit(table.entry_bytes == 1 ? CASE_i8 : CASE_i16, {number(to), number(start), number(is_narrow ? 2 : 0)},
           table.entry_bytes);
    }
    emit(SHORE, {}, 0);
    for (u32 edge = 0; edge < edges.size(); ++edge) {
      std::optional<Way>& way = table.detours[edge];
      if (!way) continue;
      bind(start + 1 + edge);
      place_branch(id, function_.make(kJump, {Operand::edge(edge)}), *way);
    }
    table.end = at_;
  }

  MachineFunction& function_;
  const FunctionInfo& info_;
  const bool thumb_;
  const bool is_tight_;
  const bool saves_link_;
  Table<BlockId, Block> blocks_;
  Vec<Step> steps_{info_.arena};  // for each instruction
  i64 margin_ = 0;                // it grows, so that the sweeps soon end
  bool writes_ = false;

  // Of the sweep at hand.
  Step* next_step_ = nullptr;
  u32 labels_ = 0;
  i64 at_ = 0;
  Vec<Inst> out_{info_.arena};
  Vec<Branch> branches_{info_.arena};
  Vec<ZeroTest> zero_tests_{info_.arena};
  Vec<Literal> pending_{info_.arena};
  i64 first_use_ = 0;  // of the pending literals
  i64 deadline_ = 0;   // for the start of their island
  i64 pending_bytes_ = 0;
};

}  // namespace

void place_code(MachineFunction& function) { Placer(function).run(); }

}  // namespace tessera::arm
