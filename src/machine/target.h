// A target: the tables and functions that are generated from its description, and its few hooks.
#pragma once

#include "machine/machine.h"
#include "machine/pass.h"
#include "machine/service.h"
#include "support/near_span.h"

namespace tessera {

class Lowering;
class Selector;
class SetupHooks;
class LoweringHooks;
class FrameHooks;
class EmitHooks;
struct IntrinsicCall;
struct ShuffleForm;

// The form of an instruction that has memory in the place of one register operand (or of a def and its tied use).
struct MemoryForm {
  u8 operand;  // for a tied pair, the def
  u8 bytes;
  u8 align;
  Opcode opcode;
};

struct OperandInfo {
  u8 role;
  RegClassId reg_class;
  Reg fixed;
  u8 tied_to;
  u8 bytes;     // of the register's value, or of the memory that the address stands for
  u8 compound;  // if it is the first field of an operand that has several, which kind: one of the target's `compound`
};

struct InstInfo {
  enum Traits : u32 {
    kReadsFlags = 1,
    kWritesFlags = 2,
    kLoads = 4,
    kStores = 8,
    kSideEffect = 16,
    kTerminator = 32,
    kConditional = 64,     // a terminator that may fall through
    kLeaves = 128,         // a return or a tail call: the epilogue goes before it
    kRemat = 256,          // one def, operand 0; may be repeated anywhere if it has no virtual use and is not kLoads,
                           // or loads from a symbol that never changes (see is_rematerialisable)
    kMayUntie = 512,       // unless its flags are used, the tied use may be in another register than the def
    kClearsUpper = 1024,   // operand 0 is a def that leaves zeros in the rest of its register
    kZeroExtends = 2048,   // operand 0 is operand 1 (or the memory that starts there), with zeros in the rest
    kMoves = 4096,         // a plain copy, load or store
    kSetsZeroFlag = 8192,  // leaves flags that would do for a kTestsZero of operand 0
    kTestsZero = 16384,
    kShared = 32768,  // costly enough that a repeat within a block is worth finding
    kMasks = 65536,   // operand 0 is the bitwise and of the operands that follow
    // With Target::three_address_needs it has another encoding, in which nothing is tied and memory need not be
    // aligned.
    kThreeAddress = 131072,
    kPredicated = 262144,      // one instruction, which does nothing unless the condition in its last operand holds
    kSetsNumber = 2097152,     // all of operand 0's register is operand 1, if that is not negative
    kGivesBit = 4194304,       // all of operand 0's register is 0 or 1
    kSavesCarry = 524288,      // as operand 0
    kRestoresCarry = 1048576,  // from its last operand: straight after a kSavesCarry of that, it does nothing
    // These count only with Target::keeps_whole_registers.
    kSignExtends = 1 << 23,     // as kZeroExtends, with copies of the sign bit; operand 1 may be a number
    kGivesWord = 1 << 24,       // all of operand 0's register is the sign extension of its low 32 bits
    kKeepsExtension = 1 << 25,  // operand 0 is extended as far as operands 1 and 2 both are, by zeros or by signs
    kShiftsDown = 1 << 26,      // operand 0 is operand 1, shifted right by the number that follows, with zeros above
  };

  UnitMask clobbers;
  Features features;  // all of these are needed
  NearSpan<MemoryForm> memory_forms;
  u32 traits;
  u8 operand_count;  // a call's registers follow these
  u8 commutes[2];    // two uses that may change places; equal if there are none
  u8 length = 1;     // how many instructions it is in assembly text
  NearSpan<OperandInfo> operands = {};

  bool is(unsigned trait) const { return (traits & trait) != 0; }
};

// One of the target's own operations.
struct TargetOp {
  std::string_view name;
  std::string_view intrinsic;  // the llvm.* function that it stands for, if any
  u8 traits;                   // OpTraits
  Type result;
  std::span<const Type> operands;
};

struct IntrinsicOperand {
  enum class Kind : u8 { Register, Number, Address };
  Kind kind;
  u8 place;      // among the instruction's operands
  Type type;     // what the instruction reads or writes
  Type carrier;  // the legal type of the register's value
  i32 least;     // of a number
  i32 greatest;
};

// An instruction that an intrinsic or a service stands for. Their arguments are its inputs, in order.
struct IntrinsicForm {
  // With no Target::intrinsic_prefix and no type suffixes; empty for a service.
  std::string_view name() const { return {letters.data(), letters.size()}; }

  NearSpan<char> letters;
  NearSpan<IntrinsicOperand> inputs;
  NearSpan<IntrinsicOperand> results;
  Opcode opcode;
  u8 address_parts;  // of its address, or of that in its memory forms
  bool (*match_address)(Selector& selector, NodeId address, i64 space, Operand* parts);
};

// What the allocator and the shared late passes need to have done. All operands but `inst`'s are physical.
class MachineHooks {
 public:
  virtual ~MachineHooks() = default;
  virtual Inst copy(const MachineFunction& function, VRegInfo value, Reg to, Reg from) const = 0;
  virtual Inst spill(const MachineFunction& function, VRegInfo value, SlotId to, Reg from) const = 0;
  virtual Inst reload(const MachineFunction& function, VRegInfo value, Reg to, SlotId from) const = 0;
  // The operands that stand for a slot in a MemoryForm.
  virtual std::span<const Operand> slot_address(const MachineFunction& function, SlotId slot) const = 0;
  // Before allocation: copies a value of a class that has no registers.
  virtual void copy_slot(MachineFunction& /*function*/, Vec<Inst>& /*out*/, SlotId /*to*/, SlotId /*from*/) const {}
  // Before allocation: an opcode with the same operands and result that is also InstInfo::kSetsZeroFlag; else kNop.
  virtual Opcode flag_setting_form(const MachineFunction& /*function*/, const Inst& /*inst*/) const { return kNop; }
  // Makes a conditional branch take the opposite way, if it can.
  virtual bool invert_branch(Inst& inst) const = 0;
};

struct Target {
  std::string_view name;
  Type pointer;
  bool big_endian;
  bool has_flags;
  std::span<const RegInfo> registers;
  std::span<const RegClass> classes;
  std::span<const InstInfo> insts;            // by opcode, the generic ones too
  std::span<const TargetOp> ops;              // from Op::FirstTarget
  std::span<const IntrinsicForm> intrinsics;  // by name
  const Provider* providers;                  // by Service
  std::string_view intrinsic_prefix;
  std::span<const std::string_view> feature_names;  // by bit
  const char* rule_texts;                           // packed: see machine/rule_texts.h

  const char* (*inst_name)(Opcode opcode);
  // Where values of a type live; None if the type is illegal.
  RegClassId (*class_of)(Type type, Features features);
  // Whether some rule selects every such node. `operand` is the first operand's type, or void.
  bool (*supports)(Op op, Type result, Type operand, Features features);
  // Whether the rules that select an operation on half as many lanes also select it on these, for each half alike.
  bool (*works_by_halves)(Op op, Type result, Type operand, Features features);
  // The target's own `combine` and `expand` rules; none if no rule applies.
  NodeId (*combine)(Lowering& lowering, const Node& node);
  NodeId (*expand)(Lowering& lowering, const Node& node);
  // Emits the instructions of the first rule that matches.
  bool (*select)(Selector& selector, NodeId node);
  // After allocation: replaces an instruction by a cheaper one, and an untied one by its three-address form.
  void (*rewrite)(MachineFunction& function, Inst& inst, bool flags_live);
  Features untying_needs;  // for InstInfo::kMayUntie to count
  Features three_address_needs;
  RegClassId pair_class;  // for an integer of two words, which is no legal type: see lower/abi/register_pairs.h

  const MachineHooks* machine;
  const SetupHooks* setup;
  const LoweringHooks* lowering;
  const FrameHooks* frame;
  const EmitHooks* emit;
  std::span<const TargetPass> passes = {};  // in their order
  const ShuffleForm* shuffles = nullptr;    // in the order to try them
  u32 shuffle_count = 0;
  u8 widest_spill_align = 16;  // no more than the stack has
  // Its instructions compare only whole registers. Copies and spills then keep those, so that what is known of the bits
  // above a value lasts: see select/upper_bits.cpp.
  bool keeps_whole_registers = false;
  // Searches its tables of lower/intrinsic/composed.h, if it has any.
  std::optional<NodeId> (*compose_intrinsic)(Lowering& lowering, const IntrinsicCall& call) = nullptr;

  const RegInfo& operator[](Reg reg) const { return registers[index_of(reg)]; }
  const RegClass& operator[](RegClassId id) const { return classes[index_of(id)]; }
  const InstInfo& operator[](const Inst& inst) const { return insts[inst.opcode]; }
  const Provider& operator[](Service service) const { return providers[static_cast<size_t>(service)]; }
  std::optional<Op> op_for(Service service) const {
    const Op op = (*this)[service].op;
    return op != Op::Undef ? std::optional(op) : std::nullopt;
  }
  u32 spill_align(u32 bytes) const { return std::min<u32>(std::bit_ceil(bytes), widest_spill_align); }
  bool is_three_address(Opcode opcode, Features features) const {
    return insts[opcode].is(InstInfo::kThreeAddress) && (three_address_needs & ~features) == 0;
  }
  unsigned needed_align(const MemoryForm& form, Features features) const {
    return is_three_address(form.opcode, features) ? 1 : form.align;
  }
};

// Whether `inst` gives the same value wherever it is repeated.
bool is_rematerialisable(const MachineFunction& function, const Inst& inst);

// `inst` in its memory form: `address` stands in the place of the form's operand, and a use tied to that is gone.
Inst with_memory_operand(const MachineFunction& function, const Inst& inst, const MemoryForm& form,
                         std::span<const Operand> address);

}  // namespace tessera
