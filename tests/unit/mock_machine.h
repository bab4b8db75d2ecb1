// A small made-up target for testing the allocator, and an interpreter for its code before and after allocation.
//
// It has single registers of four bytes, and pairs of them. Instructions mix their inputs into their results and into
// a running digest, and whatever a machine would leave unspecified is filled with noise.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "machine/target.h"

namespace tessera::mock {

enum MockOpcode : Opcode {
  kMove = kFirstOpcode,  // (def, use, bytes)
  kSpill,                // (slot, use, bytes)
  kReload,               // (def, slot, bytes)
  kConstant,             // (def, imm)
  kConstantToSlot,
  kAdd,  // (def, tied use, use), which commutes
  kAddFromSlot,
  kAddToSlot,
  kLooseAdd,  // the same, but may be untied
  kFreeAdd,   // the same, with no tie
  kMix,       // any operands
  kBranch,    // (use, edge)
  kReturn,
  kOpcodeCount,
};

constexpr RegClassId kAny{0}, kMost{1}, kFew{2}, kPair{3};
constexpr u8 kUnread = 255;  // as the variant of a use whose value is unknown

class Machine final : public MachineHooks {
 public:
  // Registers below `count` are single, and pair i is singles 2i and 2i + 1.
  explicit Machine(u8 count) : count_(count), insts_(kOpcodeCount) {
    for (u8 i = 0; i < count; ++i) singles_.push_back(Reg{i});
    for (u8 i = 0; i < count; ++i) registers_.push_back({UnitMask{1} << i, "single"});
    for (u8 i = 0; i < count / 2; ++i) {
      pairs_.push_back(static_cast<Reg>(count + i));
      registers_.push_back({UnitMask{3} << 2 * i, "pair", 0, 0, std::span(singles_).subspan(size_t{2} * i, 2)});
    }
    add_class(singles_, kOverlaps[0]);
    add_class(std::span(singles_).first(count - 1), kOverlaps[1]);
    add_class(std::span(singles_).first(3), kOverlaps[2]);
    add_class(pairs_, kOverlaps[3]);
    insts_[kConstant] = {.memory_forms = kConstantForms, .traits = InstInfo::kRemat};
    insts_[kAdd] = {.memory_forms = kAddForms, .commutes = {1, 2}};
    insts_[kLooseAdd] = {.memory_forms = kAddForms, .traits = InstInfo::kMayUntie, .commutes = {1, 2}};
    insts_[kFreeAdd] = {.memory_forms = std::span(kAddForms).first(1), .commutes = {1, 2}};
    insts_[kBranch].traits = InstInfo::kTerminator | InstInfo::kConditional;
    insts_[kJump].traits = insts_[kReturn].traits = InstInfo::kTerminator;
    target = {.name = "mock", .registers = registers_, .classes = classes_, .insts = insts_, .machine = this};
    target.inst_name = [](Opcode) { return "mock"; };
  }

  u8 count() const { return count_; }

  Inst copy(const MachineFunction& function, VRegInfo value, Reg to, Reg from) const override {
    return function.make(kMove, {Operand::physical(to, Operand::kDef), Operand::physical(from), width(value)});
  }
  Inst spill(const MachineFunction& function, VRegInfo value, SlotId to, Reg from) const override {
    return function.make(kSpill, {Operand::slot(to), Operand::physical(from), width(value)});
  }
  Inst reload(const MachineFunction& function, VRegInfo value, Reg to, SlotId from) const override {
    return function.make(kReload, {Operand::physical(to, Operand::kDef), Operand::slot(from), width(value)});
  }
  std::span<const Operand> slot_address(const MachineFunction& function, SlotId slot) const override {
    return function.info.arena.array(1, Operand::slot(slot));
  }
  bool invert_branch(Inst&) const override { return false; }

  Target target{};

 private:
  static constexpr RegClassId kNo = RegClassId::None;
  static constexpr RegClassId kOverlaps[4][4] = {
      {kAny, kMost, kFew, kNo}, {kMost, kMost, kFew, kNo}, {kFew, kFew, kFew, kNo}, {kNo, kNo, kNo, kPair}};
  static constexpr MemoryForm kConstantForms[] = {{0, 4, 1, kConstantToSlot}};
  static constexpr MemoryForm kAddForms[] = {{2, 4, 1, kAddFromSlot}, {0, 4, 1, kAddToSlot}};

  static Operand width(VRegInfo value) { return Operand::immediate(value.bytes); }

  void add_class(std::span<const Reg> members, std::span<const RegClassId> overlaps) {
    classes_.push_back({"class", members, {}, overlaps});
    for (const Reg reg : members) classes_.back().members[0] |= u64{1} << index_of(reg);
  }

  u8 count_;
  std::vector<Reg> singles_;
  std::vector<Reg> pairs_;
  std::vector<RegInfo> registers_;
  std::vector<RegClass> classes_;
  std::vector<InstInfo> insts_;
};

// A kMix or kInlineAsm ends in an Imm with four bits for each operand: how many of its bytes count.
class Interpreter {
 public:
  explicit Interpreter(const MachineFunction& function) : function_(function), values_(function.vregs.size()) {}

  // The digest of a run that stops after `branches` choices.
  u64 run(u64 seed, unsigned branches) {
    digest_ = seed;
    for (BlockId id = function_.order[0];;) {
      const MachineBlock& block = function_.blocks[id];
      u32 taken = kNoEdge;
      for (const Inst* inst = block.insts.begin(); taken == kNoEdge; ++inst) {
        taken = execute(*inst);
        if (inst->opcode == kReturn || (inst->opcode == kBranch && --branches == 0)) return digest_;
      }
      const MachineEdge& edge = block.edges[taken];
      std::vector<u64> args;
      for (const VReg arg : edge.args) args.push_back(arg ? values_[arg.index] : noise());
      id = edge.to;
      for (size_t i = 0; i < args.size(); ++i) values_[function_.blocks[id].params[i].index] = args[i];
    }
  }

  unsigned added = 0;     // moves, stores and reloads that have run
  unsigned accesses = 0;  // to slots

 private:
  static constexpr u32 kNoEdge = ~u32{0};

  static u64 mix(u64 a, u64 b) { return std::rotl((a ^ b) * 0x9e3779b97f4a7c15, 29) + 1; }
  u64 noise() { return noise_ = mix(noise_, 7); }
  u64 keep(u64 value, i64 bytes) { return (value & low_bits(8 * bytes)) | (noise() & ~low_bits(8 * bytes)); }
  static unsigned first_unit(UnitMask units) { return std::countr_zero(static_cast<u64>(units)); }
  bool is_pair(Reg reg) const { return !function_.info.target[reg].parts.empty(); }

  u64 read(const Operand& operand) {
    if (operand.is_virtual()) return values_[operand.index] >> (operand.part() == 2 ? 32 : 0);
    if (operand.kind == Operand::Kind::Slot) return ++accesses, slots_[operand.index];
    const unsigned unit = first_unit(function_.info.target[operand.reg].units);
    return units_[unit] | (is_pair(operand.reg) ? u64{units_[unit + 1]} : noise()) << 32;
  }

  void write(const Operand& operand, u64 value) {
    if (operand.is_virtual()) {
      values_[operand.index] = value;
    } else if (operand.kind == Operand::Kind::Slot) {
      ++accesses;
      slots_[operand.index] = value;
    } else {
      const unsigned unit = first_unit(function_.info.target[operand.reg].units);
      units_[unit] = value;
      if (is_pair(operand.reg)) units_[unit + 1] = value >> 32;
    }
  }

  u32 execute(const Inst& inst) {
    switch (inst.opcode) {
      case kJump: return inst[0].index;
      case kBranch: return (digest_ = mix(digest_, read(inst[0]) & 0xffff)) % 3 == 0 ? inst[1].index : kNoEdge;
      case kMove:
      case kSpill:
      case kReload:
        ++added;
        write(inst[0], keep(read(inst[1]), inst[2].imm));
        break;
      case kCopy: write(inst[0], read(inst[1])); break;
      case kUndefined: write(inst[0], noise()); break;
      case kConstant:
      case kConstantToSlot: write(inst[0], inst[1].imm); break;
      case kAddToSlot: write(inst[0], keep(read(inst[0]) + read(inst[1]), 4)); break;
      case kAdd:
      case kAddFromSlot:
      case kLooseAdd:
      case kFreeAdd:
        write(inst[0], keep(read(inst[inst.opcode == kAdd && inst[0].reg != Reg::None ? 0 : 1]) + read(inst[2]), 4));
        break;
      default: return execute_mix(inst);
    }
    return kNoEdge;
  }

  u32 execute_mix(const Inst& inst) {
    const std::span<const Operand> operands = inst.operands().first(inst.count - 1);
    const u64 widths = inst[inst.count - 1].imm;
    u32 edge = kNoEdge;
    for (size_t i = 0; i < operands.size(); ++i) {
      const Operand& operand = operands[i];
      if (operand.kind == Operand::Kind::Edge)
        edge = operand.index;
      else if (!operand.is_def())
        digest_ = mix(digest_, read(operand) & low_bits(8 * (widths >> 4 * i & 15)));
    }
    for (unsigned unit = 0; inst.site != 0 && unit < units_.size(); ++unit) {
      if ((function_.info.sites[inst.site - 1].clobbers >> unit & 1) != 0) units_[unit] = noise();
    }
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].is_def()) write(operands[i], keep(mix(digest_, i), widths >> 4 * i & 15));
    }
    return digest_ % 2 == 0 ? edge : kNoEdge;
  }

  const MachineFunction& function_;
  std::vector<u64> values_;
  std::array<u32, 16> units_{};
  std::map<u32, u64> slots_;
  u64 digest_ = 0;
  u64 noise_ = function_.written + 1;
};

// A function for the mock target, with what it needs around it.
struct Program {
  explicit Program(u8 registers, bool optimise = true) : machine(registers), policy{.optimise = optimise} {
    options.verify = true;
    info.settle({}, {.callee_saved = UnitMask{3} << (registers - 2)}, {});
  }

  VReg value(RegClassId reg_class = kAny, u8 bytes = 4) { return function.vregs.add({reg_class, bytes}); }

  BlockId block(float frequency) {
    const BlockId id = function.blocks.add(MachineBlock(arena));
    function.blocks[id].frequency = frequency;
    function.order.push_back(id);
    return id;
  }

  void add(BlockId block, Opcode opcode, std::vector<Operand> operands, UnitMask clobbers = 0) {
    if (opcode == kMix || opcode == kInlineAsm || opcode == kEntry || opcode == kReturn) {
      u64 widths = 0;
      for (size_t i = 0; i < operands.size(); ++i) {
        if (operands[i].is_virtual() && operands[i].variant != kUnread)
          widths |= u64{operands[i].part() != 0 ? u8{4} : function.vregs[operands[i].vreg()].bytes} << 4 * i;
      }
      operands.push_back(Operand::immediate(static_cast<i64>(widths)));
    }
    Inst inst = function.make(opcode, operands);
    if (clobbers != 0) {
      info.sites.push_back({.clobbers = clobbers});
      inst.site = info.sites.size();
    }
    function.blocks[block].insts.push_back(inst);
  }

  UnitMask call_clobbers() const { return low_bits(machine.count()) & ~info.registers().callee_saved; }

  Machine machine;
  Arena arena;
  Module module{.globals = std::vector<Global>(1)};
  CodeOptions options;
  Policy policy;
  FunctionInfo info{arena, module, SymbolId(0), machine.target, options, policy};
  MachineFunction function{info};
};

}  // namespace tessera::mock
