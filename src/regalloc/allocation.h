// What the allocator's phases share.
//
// Code is a row of steps: a label for each block, its instructions, and one step for all its terminators. Step s
// reads at position 2s and writes at 2s + 1. Moves go in the gap before a step, where they happen all at once.
//
// Values that should need no move between them form a web, and no two values of a web are live together. A range is
// a part of a web that wants one register. Wherever no range covers it, a web is in its frame slot or, if it can be
// rematerialised, nowhere.
//
// An operand with a fixed register is no part of its web: the register is reserved for the step, and a move in the
// gap before or after connects the two. In the same way, a tied def starts where its step reads, with a move from the
// tied use, which may end in that gap.
#pragma once

#include "machine/target.h"
#include "regalloc/occupancy.h"
#include "regalloc/parallel_move.h"
#include "regalloc/regalloc.h"

namespace tessera::regalloc {

using WebId = Id<struct WebTag>;
using Cost = i64;  // of instructions: how often they run, plus a little for their size

constexpr u32 kNone = ~u32{0};
constexpr Cost kEntryCost = 4096;  // of one instruction that runs once for each call of the function

constexpr Position reads_at(u32 step) { return 2 * step; }
constexpr Position writes_at(u32 step) { return 2 * step + 1; }
constexpr u32 step_of(Position at) { return at / 2; }
constexpr bool is_gap(Position at) { return at % 2 == 0; }

struct Step {
  std::span<Inst> insts() const { return {first, count}; }

  Inst* first = nullptr;
  u32 block = 0;
  u32 moves = kNone;  // a list in Allocation::moves, for the gap before
  u32 count = 0;
  u8 fold = 0;  // if not zero, the instruction takes its memory form number `fold - 1`
  // If so, its only registers are whole values with no fixed place, in the first instruction, and it clobbers none.
  bool is_simple = false;
  u16 virtuals = 0;  // of a simple step: a bit for each of those operands
};

struct Edge {
  MachineEdge* machine;
  u32 from;
  u32 to;
  Cost cost;          // of an instruction on it, with the jump that a new block would need
  u32 moves = kNone;  // a list in Allocation::moves
};

// Blocks are numbered by their place in MachineFunction::order.
struct Block {
  MachineBlock* machine = nullptr;
  Position start = 0;
  Position end = 0;
  Cost cost = 0;
  std::span<Edge> out;
  std::span<Edge*> in;
};

struct Value {
  enum class Origin : u8 {
    None,  // not defined, or replaced by `source`
    Plain,
    Param,  // number `source` of its block
    Fixed,  // moved from `fixed` in the gap at `def`
    Tied,   // moved from `source` in the gap at `def`
  };

  Position def = 0;
  Position end = 0;  // past the last use that has been seen in the block of `def`
  u32 block = 0;
  u32 source = kNone;
  u32 far_uses = kNone;  // a list in Allocation::far_uses
  WebId web;
  Origin origin = Origin::None;
  Reg fixed = Reg::None;
  bool ends_block = false;  // a terminator defines it
};

// A use outside the block that defines the value.
struct FarUse {
  Position end;
  u32 block;
  u32 next;
};

struct Segment {
  Position from;
  Position to;
  VReg value;
};

struct Use {
  enum Flags : u8 {
    kReads = 1,
    kWrites = 2,
    kOperand = 4,  // of an instruction. Any other use is one end of a move, which memory serves nearly as well.
    kWide = 8,     // it takes both positions of its step
    kPinned = 16,  // it must be in `hint`, which is reserved for it
  };

  bool is(unsigned flag) const { return (flags & flag) != 0; }
  Position end() const { return at + (is(kWide) ? 2 : 1); }

  Position at;
  float cost;     // of one instruction here
  WebId partner;  // sharing its register saves a move
  Reg hint;       // so does this register
  u8 flags;
};

struct Holding {
  Position from;
  Position to;
  Reg reg;
};

struct Web {
  std::span<Segment> segments() const { return {first_segment, segment_count}; }
  std::span<Use> uses() const { return {first_use, use_count}; }

  Segment* first_segment = nullptr;
  Use* first_use = nullptr;
  const Inst* remat = nullptr;  // if so, it has one value
  Holding* first_holding = nullptr;
  u32 segment_count = 0;
  u32 segment_capacity = 0;
  u32 use_count = 0;
  u32 use_capacity = 0;
  u32 holding_count = 0;
  SlotId slot;
  VRegInfo info;
  Reg reg = Reg::None;     // if it is split, that of the range that got one last
  Reg wanted = Reg::None;  // a fixed register that it moves to or from
  bool split = false;
  bool stays_in_memory = false;  // but for its operands. Its segments may then cover more than where it is live.
};

struct Range {
  Position from() const { return segments.front().from; }
  Position to() const { return segments.back().to; }

  std::span<const Segment> segments;
  std::span<const Use> uses;
  WebId web;
  float benefit = 0;  // what a register saves
  float weight = 0;   // the same, for each position. Only a heavier range evicts another.
  u32 size = 0;
  Reg reg = Reg::None;
  u8 depth = 0;  // how many splits made it
  u8 evictions = 0;
  bool hinted = false;
  bool minimal = false;  // splitting cannot make it need less
};

struct Tie {
  Inst* inst;
  u32 step;
  u32 use;  // the operand's number
};

struct ListedMove {
  Move move;
  u32 next;
};

// A register that ranges may get.
struct Choice {
  UnitMask units;
  Reg reg;
  u8 first_unit;
  bool has_one_unit;
};

struct Allocation {
  Allocation(MachineFunction& code, WorkLimit work_limit);

  i64 allowed_work() const { return limit.base + limit.per_step * (steps.size() + edge_count); }

  Web& web_of(VReg value) { return webs[values[value].web]; }
  const Web& web_of(VReg value) const { return webs[values[value].web]; }
  const Block& block_at(Position at) const { return blocks[steps[step_of(at)].block]; }
  bool is_live(VReg value, Position at) const;
  bool is_local(const Range& range) const { return range.to() <= block_at(range.from()).end; }
  UnitMask clobbers(const Inst& inst) const {
    return target[inst].clobbers | (inst.site != 0 ? info.sites[inst.site - 1].clobbers : 0);
  }
  bool may_untie(const Inst& inst) const {
    return target.is_three_address(inst.opcode, info.features) ||
           (target[inst].is(InstInfo::kMayUntie) && (inst.flags & Inst::kFlagsUsed) == 0 &&
            (target.untying_needs & ~info.features) == 0);
  }

  // Those that a call keeps come after the others. For size, those with long encodings come last of all.
  std::span<const Choice> choices(RegClassId id) {
    const std::span<const Choice> known = class_choices[index_of(id)];
    return known.data() != nullptr ? known : list_choices(id);
  }
  std::span<const Choice> list_choices(RegClassId id);
  // The class for a value that must suit both; none if it would leave too little choice.
  RegClassId common_class(RegClassId first, RegClassId second) const;

  RangeId add_range(WebId web, std::span<const Segment> segments, std::span<const Use> uses, unsigned depth);
  bool is_free(const Range& range, UnitMask units) const;
  void assign(RangeId id, Reg reg);
  void unassign(RangeId id);
  // Whether the function would have to save and restore a register that it so far leaves alone.
  bool needs_saving(UnitMask units) const { return (units & info.registers().callee_saved & ~taken) != 0; }

  // These three hold once ranges have become holdings.
  Reg register_at(const Web& web, Position at) const { return web.split ? holding_at(web, at) : web.reg; }
  static Reg holding_at(const Web& web, Position at);
  Location location_at(VReg value, Position at) const;
  // Where a move in the gap at `gap` finds a value.
  Location source_at(VReg value, Position gap) const;
  bool is_fresh(VReg value, Position gap) const {
    return values[value].origin == Value::Origin::Fixed && values[value].def == gap;
  }
  void add_move(u32& list, const Move& move) {
    moves.push_back({move, list});
    list = moves.size() - 1;
  }

  MachineFunction& function;
  FunctionInfo& info;
  const Target& target;
  Arena& arena;
  WorkLimit limit;

  Vec<Step> steps;
  std::span<Block> blocks;
  u32 edge_count = 0;
  Table<VReg, Value> values;
  Vec<VReg> defined;  // in the order of their definitions
  Vec<FarUse> far_uses;
  Vec<Tie> ties;
  Table<WebId, Web> webs;  // each value starts in the web of its own number
  Table<RangeId, Range> ranges;
  Vec<WebId> split_webs;
  Vec<ListedMove> moves;
  std::span<std::span<const Choice>> class_choices;
  Occupancy occupancy;
  UnitMask taken = 0;  // every unit that has been given out
};

// The first of `segments` that ends after `at`, or their end.
Segment* segment_after(std::span<Segment> segments, Position at);

class Trace;

// The phases, in their order. Only the last changes which instructions the function has.
//
// After         It holds that
// number        each step has its positions, and each operand names the value that it copies, if it copies one
// liveness      each value's segments cover every path from its definition to a use
// coalesce      each value is in one web, and the segments of a web's values are disjoint
// uses          each web is one range with its uses in order; fixed and clobbered registers are occupied at their steps
// assign        each operand lies in a range with a register, or is folded into its web's slot or is rematerialised;
//               two ranges that share a register unit never overlap
// slots         a web that is live where no range holds it has a slot, unless it can be made again
// connect       wherever a web changes its place, in a gap or on an edge, a move says so, and a store lies on each
//               path from a definition to a reload
// rewrite       every operand is physical, and the moves of each gap and edge are instructions
void number_steps(Allocation& state);
void find_live_segments(Allocation& state);
void coalesce(Allocation& state);
void collect_uses(Allocation& state);
void assign_registers(Allocation& state);
void assign_slots(Allocation& state);
void connect_holdings(Allocation& state);
void rewrite_code(Allocation& state, Trace* trace);

}  // namespace tessera::regalloc
