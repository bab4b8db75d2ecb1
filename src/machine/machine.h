// Machine code. It is in SSA form, with block parameters, until allocation puts a register in every operand.
//
// Flags are local to a block and are no operand. Copies, spills, reloads and rematerialisable instructions leave
// them alone, so the allocator may put those anywhere before a block's first terminator.
#pragma once

#include "machine/function_info.h"

namespace tessera {

using Opcode = u16;

// Instructions that all targets have. A target's own are numbered from kFirstOpcode.
enum GenericOpcode : Opcode {
  kNop,        // a deleted instruction
  kEntry,      // first in the entry block: defines the arguments, each in its fixed register
  kCopy,       // (def, use). Gone after allocation, which uses the target's moves.
  kUndefined,  // (def), with no particular value
  kJump,       // (edge)
  kInlineAsm,  // (imm: which statement, operands...)
  kUnwind,     // a step of the unwind table, for the point where it stands
  kFreeze,     // (def, tied use): no code, but it fixes the bits of a value that may have none. Gone after `rewrite`.
  kListed,     // (imm: a CodeList): the address where it stands goes in that list
  kFirstOpcode,
};

struct Operand {
  enum class Kind : u8 {
    None,      // an optional register that is absent
    Virtual,   // `index`; `reg`, unless None, is the register that it must be in
    Physical,  // `reg`. Before allocation, only reserved registers.
    Imm,
    Symbol,  // `index` + `imm`, with the target's relocation `variant`
    Slot,    // the address of frame slot `index`, plus `imm`
    Edge,    // number `index` of this block
    Node,    // while selecting: the register of graph node `index`
  };
  enum Role : u8 {
    kUse = 0,
    kDef = 1,
    kEarly = 2,  // on a def: written before the uses are read, so it shares no register with them
    kTied = 4,   // on a use: in the same register as the def that is operand number `variant`
  };

  Kind kind = Kind::None;
  u8 role = kUse;
  Reg reg = Reg::None;
  u8 variant = 0;
  u32 index = 0;
  i64 imm = 0;  // for a register, the part of it that is meant: see part()

  static Operand use(VReg value, Reg fixed = Reg::None) { return {Kind::Virtual, kUse, fixed, 0, value.index}; }
  static Operand def(VReg value, Reg fixed = Reg::None) { return {Kind::Virtual, kDef, fixed, 0, value.index}; }
  static Operand physical(Reg which, u8 as = kUse) { return {Kind::Physical, as, which}; }
  static Operand immediate(i64 value) { return {.kind = Kind::Imm, .imm = value}; }
  static Operand symbol(SymbolId id, i64 offset = 0, u8 how = 0) {
    return {Kind::Symbol, kUse, Reg::None, how, id.index, offset};
  }
  static Operand slot(SlotId id, i64 offset = 0) { return {.kind = Kind::Slot, .index = id.index, .imm = offset}; }
  static Operand edge(u32 number) { return {.kind = Kind::Edge, .index = number}; }

  bool is_virtual() const { return kind == Kind::Virtual; }
  bool is_def() const { return (role & kDef) != 0; }
  bool is_tied() const { return (role & kTied) != 0; }
  VReg vreg() const { return VReg(index); }
  unsigned part() const { return imm; }  // zero for the whole register, else one of RegInfo::parts
  friend bool operator==(const Operand&, const Operand&) = default;
};

struct Inst {
  enum Flags : u8 {
    kFlagsUsed = 1,  // a later instruction reads the flags that this one writes
    kOrdered = 2,    // its memory access is volatile or atomic
    kInvariant = 4,  // it loads from memory that never changes
    kAligned = 8,    // its memory access is aligned to a word
    kPassing = 16,   // an unwind step that a later one in its block undoes
  };
  // A pass that gives Progress::Final may put anything in the flags, for the target's encoder and printer.

  Opcode opcode = kNop;
  u8 flags = 0;
  u8 count = 0;  // of operands
  u32 site = 0;  // if not zero, FunctionInfo::sites[site - 1] has further clobbers
  Operand* data = nullptr;
  u32 origin = 0;  // for these two, see DebugTrail
  u32 note = 0;

  std::span<Operand> operands() const { return {data, count}; }
  Operand& operator[](size_t index) const { return data[index]; }
};

struct MachineEdge {
  BlockId to;
  float frequency = 0;
  std::span<VReg> args;  // none for an undefined value; empty after allocation
};

// It ends in its terminators, if it has any: conditional branches, then kJump or another that never falls through.
// They define no register, but for inline assembly with labels. Every edge may be split, by changing `to`.
struct MachineBlock {
  explicit MachineBlock(Arena& arena) : insts(arena) {}

  Vec<Inst> insts;
  std::span<VReg> params;
  std::span<MachineEdge> edges;
  float frequency = 0;  // the entry's is one
  u32 loop_depth = 0;
  u32 note = 0;  // where its parameters are
  u8 align_log2 = 0;
  bool address_taken = false;
  bool starts_frameless = false;  // in a function whose prologue comes after its entry
};

struct VRegInfo {
  RegClassId reg_class = RegClassId::None;
  u8 bytes = 0;  // how much of the register a copy or a spill must keep
};

struct MachineFunction {
  explicit MachineFunction(FunctionInfo& facts)
      : info(facts), blocks(facts.arena), order(facts.arena), vregs(facts.arena) {}

  Inst make(Opcode opcode, std::span<const Operand> operands) const {
    return {.opcode = opcode, .count = static_cast<u8>(operands.size()), .data = info.arena.copy(operands).data()};
  }
  Inst make(Opcode opcode, std::initializer_list<Operand> operands) const {
    return make(opcode, std::span(operands.begin(), operands.size()));
  }

  // As `make`, but gives the operands the roles that the description says.
  Inst build(Opcode opcode, std::span<const Operand> operands) const;
  Inst build(Opcode opcode, std::initializer_list<Operand> operands) const {
    return build(opcode, std::span(operands.begin(), operands.size()));
  }

  // `made` takes the place of `gone`, or of that too.
  void inherit(Inst& made, const Inst& gone) const {
    if (info.debug == nullptr) return;
    if (made.origin == 0) made.origin = gone.origin;
    absorb(made, gone);
    if (made.note != gone.note) made.note = info.debug->join(made.note, gone.note);
  }
  // `kept` does the work of `gone` too, but keeps its own line of the source.
  void absorb(Inst& kept, const Inst& gone) const {
    if (gives_reasons()) kept.origin = info.debug->join_reasons(kept.origin, gone.origin);
  }
  bool gives_reasons() const { return info.debug != nullptr && !info.debug->reasons.empty(); }

  FunctionInfo& info;
  Table<BlockId, MachineBlock> blocks;
  // The reachable blocks, entry first. Until layout they are in reverse postorder with each loop contiguous, but for
  // the blocks that allocation adds on edges, which come last.
  Vec<BlockId> order;
  Table<VReg, VRegInfo> vregs;
  u64 frame_bytes = 0;   // once the frame is laid out
  UnitMask written = 0;  // after allocation: every unit that the function may change, its calls included
  // The unwind steps of the prologue and, if some blocks start frameless, those that lead back to their state.
  std::span<const Inst> steps_into_frame;
  std::span<const Inst> steps_out_of_frame;
};

}  // namespace tessera
