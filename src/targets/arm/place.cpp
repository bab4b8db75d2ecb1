// What depends on distances in the code: islands of constants, `cbz`, and branches beyond an instruction's reach.
//
// It is all decided from upper bounds, four bytes for each instruction, so that it holds whichever forms the encoder
// or the assembler then chooses. A label is the number of an empty block that is in no order.
#include <algorithm>

#include "machine/inline_asm.h"
#include "targets/arm/hooks.h"
#include "targets/arm/operands.h"

namespace tessera::arm {
namespace {

constexpr i64 kWordReach = 4092, kFloatReach = 1020, kZeroTestReach = 128;
constexpr i64 kConditionalReach = 1 << 20, kJumpReach = 1 << 24;
// After this much code, an island goes where it needs no jump around it, in reach of Thumb's narrow loads.
constexpr i64 kIslandSpacing = 640;
constexpr i64 kIslandOverhead = 8;      // the jump around it, and padding
constexpr i64 kLongestBlock = 36;       // an `it` with what it covers
constexpr i64 kMostGrowth = 48;         // what a literal or a far branch may add to an instruction
constexpr i64 kSlack = 2 * kWordReach;  // for the literals that code outside a stretch leaves in it

i64 assembly_bytes(std::string_view text) {
  constexpr std::string_view kUnbounded[] = {".space",  ".skip", ".zero", ".fill", ".rept",  ".irp",
                                             ".incbin", ".org",  ".ds",   ".asci", ".string"};
  constexpr i64 kMostPerLine = 16, kMostPadding = 1 << 16;
  const auto has = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
  if (std::ranges::any_of(kUnbounded, has)) return 2 * kJumpReach;
  const auto counts = [&](char c) { return c == '\n' || c == ';' || (c == ',' && has(".")); };
  return kMostPerLine * (1 + std::ranges::count_if(text, counts)) + (has("align") ? kMostPadding : 0);
}

class Placer {
 public:
  explicit Placer(MachineFunction& function)
      : function_(function),
        arena_(function.info.arena),
        thumb_(is_thumb(function.info)),
        labels_(function.blocks.size()),
        starts_(arena_, function.blocks.size()),
        loose_starts_(arena_),
        pending_(arena_),
        zero_tests_(arena_),
        out_(arena_) {}

  void run() {
    measure_loosely();
    for (size_t i = 0; i < function_.order.size(); ++i)
      place_block(function_.order[i], i + 1 < function_.order.size() ? padding_before(function_.order[i + 1]) : 0);
    for (const ZeroTest& test : zero_tests_) use_zero_test(test);
    function_.blocks.resize(labels_, MachineBlock(arena_));
  }

 private:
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
    i64 at;
  };

  i64 padding_before(BlockId id) const { return static_cast<i64>(low_bits(function_.blocks[id].align_log2) & ~u64{1}); }

  i64 bytes_of(const Inst& inst) const {
    if (inst.opcode == kInlineAsm) return assembly_bytes(statement_of(function_.info, inst).text);
    return inst.opcode == kNop || inst.opcode == kUnwind ? 0 : i64{4} * length_of(inst, thumb_);
  }

  // Only a function that may be long needs these, which allow for all that is still to be added.
  void measure_loosely() {
    constexpr i64 kMostBytes = 32 + kMostGrowth;
    i64 count = function_.info.statements.empty() && function_.info.notes().loop_align == 0 ? 0 : kJumpReach;
    for (const BlockId id : function_.order) count += function_.blocks[id].insts.size();
    if (count * kMostBytes + kSlack < kConditionalReach) return;
    loose_starts_.resize(function_.blocks.size());
    i64 at = 0;
    for (const BlockId id : function_.order) {
      loose_starts_[id] = at += padding_before(id) + (padding_before(id) != 0 ? kMostGrowth : 0);
      for (const Inst& inst : function_.blocks[id].insts) at += loose_bytes(inst);
    }
  }
  i64 loose_bytes(const Inst& inst) const {
    const bool may_grow =
        inst.opcode == kJump || inst.opcode == BCC || inst.opcode == kInlineAsm || literal_reach(inst) != 0;
    return bytes_of(inst) + (may_grow ? kMostGrowth : 0);
  }

  static i64 literal_reach(const Inst& inst) {
    if (inst.opcode == VLDR_LITERAL_f32 || inst.opcode == VLDR_LITERAL_f64) return kFloatReach;
    return inst.opcode == LITERAL || inst.opcode == SYMBOL || inst.opcode == ENTRY || inst.opcode == ABSOLUTE
               ? kWordReach
               : 0;
  }

  // The two halves of an address hold its addend, which for a label is its place in the function.
  bool fits_in_halves(const Operand& symbol) const {
    const SymbolId id(symbol.index);
    const FunctionInfo& info = function_.info;
    const bool is_label = info.module.is_global(id) ? info.module[id].kind == Global::Kind::Label
                                                    : info.local(id).kind == LocalSymbol::Kind::Label;
    return !is_label && fits_signed(symbol.imm, 16);
  }

  void emit(Opcode opcode, std::initializer_list<Operand> operands) { append(function_.make(opcode, operands)); }
  void append(const Inst& inst) {
    out_.push_back(inst);
    at_ += inst.opcode == LABEL || inst.opcode == SHORE ? 0 : bytes_of(inst);
  }

  void place_block(BlockId id, i64 padding_after) {
    MachineBlock& block = function_.blocks[id];
    starts_[id] = at_;
    out_ = Vec<Inst>(arena_);
    out_.reserve(block.insts.size());
    i64 loose_at = loose_starts_.empty() ? 0 : loose_starts_[id];
    for (const Inst& inst : block.insts) {
      if (inst.opcode == kNop) continue;
      if (!pending_.empty() && !is_predicated(inst)) make_room(inst);
      if (inst.opcode == kJump || inst.opcode == BCC) {
        const Operand& edge = inst[inst.count - 1];
        place_branch(
            id, inst,
            loose_starts_.empty() ? 0 : std::abs(loose_starts_[block.edges[edge.index].to] - loose_at) + kSlack);
      } else {
        place(inst);
      }
      if (!loose_starts_.empty()) loose_at += loose_bytes(inst);
    }
    if (!pending_.empty() &&
        (id == function_.order.back() || (at_ - first_use_ > kIslandSpacing && never_falls_through())))
      add_island(id != function_.order.back());
    if (!pending_.empty() && padding_after != 0) add_skipped_island();
    at_ += padding_after;
    block.insts = out_;
  }

  bool never_falls_through() const {
    if (out_.empty() || is_predicated(out_.back())) return false;
    const Inst& last = out_.back();
    const InstInfo& described = function_.info.target[last];
    return (described.is(InstInfo::kTerminator) && !described.is(InstInfo::kConditional)) ||
           (last.opcode == POP && last[0].imm >> number_of(reg::pc) != 0);
  }

  // Puts an island in the way of the code, unless it can wait until after `next`.
  void make_room(const Inst& next) {
    const i64 reach = literal_reach(next);
    const i64 end = at_ + (next.opcode == IT ? kLongestBlock : bytes_of(next)) + kMostGrowth + kIslandOverhead;
    if (end <= deadline_ && (reach == 0 || end + pending_bytes_ <= at_ + reach)) return;
    add_skipped_island();
  }

  void add_skipped_island() {
    const u32 after = labels_++;
    emit(SKIP, {number(kAlways), number(after)});
    add_island(true);
    emit(LABEL, {number(after)});
  }

  void place(Inst inst) {
    if (inst.opcode == ABSOLUTE && !fits_in_halves(inst[1])) inst.opcode = LITERAL;
    const i64 reach = inst.opcode == ABSOLUTE ? 0 : literal_reach(inst);
    if (reach != 0) inst[2].imm = add_literal(inst, reach);
    append(inst);
  }

  u32 add_literal(const Inst& inst, i64 reach) {
    const Literal wanted{inst[1], labels_, static_cast<u8>(inst.opcode == VLDR_LITERAL_f64 ? 2 : 1),
                         inst.opcode == SYMBOL || inst.opcode == ENTRY};
    const auto is_same = [&](const Literal& each) {
      return each.value == wanted.value && each.words == wanted.words && !each.is_relative;
    };
    if (const Literal* same = std::ranges::find_if(pending_, is_same); !wanted.is_relative && same != pending_.end())
      return same->label;
    if (pending_.empty()) first_use_ = at_, deadline_ = at_ + reach;
    deadline_ = std::min(deadline_, at_ + reach - pending_bytes_);
    pending_bytes_ += i64{4} * wanted.words;
    pending_.push_back(wanted);
    labels_ += wanted.is_relative ? 2 : 1;
    return wanted.label;
  }

  void add_island(bool code_follows) {
    emit(ISLAND, {});
    for (const Literal& literal : pending_) {
      emit(LABEL, {number(literal.label)});
      if (literal.value.kind != Operand::Kind::Imm)
        emit(WORD_s, {literal.value, number(literal.is_relative ? literal.label + 1 : 0)});
      for (unsigned i = 0; i < literal.words && literal.value.kind == Operand::Kind::Imm; ++i)
        emit(WORD_i, {number(literal.value.imm >> 32 * i & 0xffffffff), number(0)});
    }
    if (code_follows) emit(SHORE, {});
    pending_.clear();
    pending_bytes_ = 0;
  }

  void place_branch(BlockId block, const Inst& inst, i64 distance) {
    const bool is_conditional = inst.opcode == BCC;
    if (distance < (is_conditional && thumb_ ? kConditionalReach : kJumpReach)) {
      if (thumb_ && is_conditional && inst[0].imm <= kUnequal && !out_.empty() && out_.back().opcode == CMPZ &&
          number_of(out_.back()[0].reg) < 8)
        zero_tests_.push_back({block, out_.size() - 1, at_});
      return append(inst);
    }
    const u32 after = labels_++;
    if (is_conditional) emit(SKIP, {number(inst[0].imm ^ 1), number(after)});
    distance < kJumpReach ? emit(kJump, {inst[inst.count - 1]}) : jump_anywhere(inst[inst.count - 1]);
    emit(LABEL, {number(after)});
  }

  // No register is free, so the address goes by the stack.
  void jump_anywhere(Operand edge) {
    edge.imm = thumb_ ? 1 : 0;
    emit(PUSH, {number(3)});
    place(function_.make(SYMBOL, {def(reg::r0), edge, number(0)}));
    emit(STR_i32, {use(reg::sp), number(4), {}, number(0), use(reg::r0)});
    emit(POP, {number(1 | 1 << number_of(reg::pc))});
    add_island(true);
  }

  // It must skip something, and inline assembly may be empty.
  void use_zero_test(const ZeroTest& test) {
    MachineBlock& block = function_.blocks[test.block];
    Inst &compare = block.insts[test.index], &branch = block.insts[test.index + 1];
    const i64 distance = starts_[block.edges[branch[1].index].to] - test.at;
    if (distance <= 4 || distance > kZeroTestReach || !function_.info.statements.empty()) return;
    const auto needs_flags = [](const Inst& later) { return later.opcode == BCC || later.opcode == SKIP; };
    if (std::any_of(&branch + 1, block.insts.end(), needs_flags)) return;
    branch = function_.make(CBZ, {branch[0], compare[0], branch[1]});
    function_.inherit(branch, compare);
    compare = {};
  }

  MachineFunction& function_;
  Arena& arena_;
  bool thumb_;
  u32 labels_;
  Table<BlockId, i64> starts_;
  Table<BlockId, i64> loose_starts_;
  Vec<Literal> pending_;
  Vec<ZeroTest> zero_tests_;
  Vec<Inst> out_;
  i64 at_ = 0;
  i64 first_use_ = 0;  // of the pending literals
  i64 deadline_ = 0;   // for the start of their island
  i64 pending_bytes_ = 0;
};

}  // namespace

void place_code(MachineFunction& function) { Placer(function).run(); }

}  // namespace tessera::arm
