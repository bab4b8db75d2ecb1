// What a target supplies to lowering: facts, and the code that no rule can describe. Each hook answers one question.
// Addresses, inline assembly and an unusual float unit have interfaces of their own.
#pragma once

#include "lower/abi/address_hooks.h"
#include "lower/abi/asm_hooks.h"
#include "lower/build/legalise.h"
#include "lower/loop/loop_facts.h"

namespace tessera {

class FloatHooks;
struct Convention;

// The target's own operations on an integer of two words in a pair of registers: see register_pairs.h.
struct PairOps {
  Op join;  // (low, high)
  Op low;
  Op high;
};

// A runtime that keeps the exception itself, and must be told when a clean-up is over.
struct CleanupEnd {
  std::string_view personality;
  std::string_view routine;
};

// The code of a patch point.
struct Patching {
  UnitMask scratch;  // that any code which is patched in may change
  u8 granule;        // of an instruction's length
  void (*call)(u64 address, Vec<u8>& code);
};

class LoweringHooks {
 public:
  struct Facts {
    // The stack.
    Reg stack_pointer;
    std::span<const Reg> base_pointers;  // callee-saved; the first that the code leaves alone is used
    u32 stack_align;
    Op current_address;           // (slot): its address from where the stack pointer now is; an effect
    Op set_stack_pointer;         // (address)
    u8 return_address_bytes = 0;  // that a call pushes; only for stack maps and padded arguments

    // Exceptions.
    std::array<Reg, 2> exception_registers;            // in which a landing pad gets the exception and its selector
    std::string_view foreign_personalities = "_seh0";  // how the names of those for another kind of unwinding end
    std::optional<CleanupEnd> cleanup_end = {};

    // The C library.
    u8 long_bits = 0;                    // of its long, if that is shorter than a pointer
    std::string_view quad_suffix = "l";  // of its functions on fp128
    bool signs_every_int = false;        // even an unsigned one is passed with its top bit extended

    // The machine.
    PairOps pairs = {};
    std::optional<Op> untracked = {};    // (callee): the call needs no mark at its target
    std::optional<Op> guarded = {};      // (callee): it comes in a register, for a check or a thunk
    const Patching* patching = nullptr;  // null if it has no stack maps
    LoopFacts loops = {};
    // A rule with a guard selects any float constant that has none of these bits, so that stays out of the pool.
    i64 pooled_float_bits = -1;
    bool vectors_flush_subnormals = false;
  };

  constexpr LoweringHooks(const Facts& given, const AddressHooks& for_addresses, const AsmHooks& for_assembly,
                          const FloatHooks* for_floats = nullptr)
      : facts(given), addresses(for_addresses), assembly(for_assembly), floats(for_floats) {}

  // Null if the target has no such convention.
  virtual const Convention* convention(CallingConv which, Features features, bool variadic) const = 0;
  // Whether llc would pass `type` in registers that the conventions here do not describe.
  virtual bool passes_differently(Type /*type*/, Features /*features*/) const { return false; }
  virtual const LoopFacts& loop_facts(Features /*features*/) const { return facts.loops; }
  // What the ABI has a function do once it has its parameters.
  virtual void enter(Lowering& /*lowering*/) const {}

  // The result, if the ABI has another routine in the place of the one that libgcc has by this name; else none.
  virtual NodeId call_routine(Lowering& /*lowering*/, std::string_view /*name*/, Type /*result*/,
                              Nodes /*args*/) const {
    return {};
  }
  // The old value, if the runtime library is to do this aligned update or compare-exchange of an integer; else none.
  virtual NodeId call_for_atomic(Lowering& /*lowering*/, Op /*op*/, Nodes /*operands*/, Access /*access*/) const {
    return {};
  }
  // Makes the code between two addresses runnable. Most runtime libraries have a routine for it.
  virtual void clear_cache(Lowering& lowering, Nodes bounds) const;
  // Calls Policy::probe_function for `bytes` below the stack pointer.
  virtual void call_stack_probe(Lowering& lowering, NodeId bytes) const;

  // The intrinsics that need the target's C++, such as those that look into frames. Nothing for any other.
  virtual std::optional<NodeId> own_intrinsic(Lowering& lowering, const IntrinsicCall& call) const = 0;

  const Facts facts;
  const AddressHooks& addresses;
  const AsmHooks& assembly;
  const FloatHooks* const floats;  // null for most

 protected:
  ~LoweringHooks() = default;
};

}  // namespace tessera
