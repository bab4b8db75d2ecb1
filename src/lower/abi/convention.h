// A calling convention: tables of registers, a table of how values are cut, and a small function that places them.
//
// Invariants:
//   - Everything here is constant, and follows from the convention's number, the features, and whether the function is
//     variadic. Both sides of a call use the same one, and run the same code over it.
//   - The first rule of each list is the one for words. A parcel follows the first rule that has its kind.
//   - A leading run of plain words takes that rule's registers in order without a call to `place`, which must therefore
//     do the same for them. A convention that cannot leaves the rule with no registers.
//   - Conventions that return every type alike share one table of `results`.
#pragma once

#include "lower/abi/cutter.h"

namespace tessera {

class ArgumentPlacer;

struct RegisterRule {
  u8 kinds;  // ParcelKind
  std::span<const Reg> registers;
};

// Gives one argument its parcels, and those their places. `value` is none for a parameter.
using PlaceArgument = void(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs);
// Each parcel takes the first free register of its rule, or else a naturally aligned place on the stack.
PlaceArgument place_in_order;
// For a convention that has no stack arguments: what finds no register is refused.
PlaceArgument place_in_registers;

// The same for a byval argument, from its address.
using PlaceByval = void(ArgumentPlacer& placer, NodeId address, const ParamAttrs& attrs);
PlaceByval place_bytes_on_stack, place_address_of_copy;

// Where results that find no register come back, if not in memory. Both functions act on the parcels that have none.
struct ResultStack {
  u8 kinds;  // ParcelKind
  u8 depth;
  void (*push)(Lowering& lowering, std::span<Parcel> results);
  void (*pop)(Lowering& lowering, std::span<Parcel> results);
};

// A va_list.
struct VariadicList {
  u8 bytes;
  // On entry to a variadic function: saves what `start` will need of CallingState::forwarded.
  void (*save_registers)(Lowering& lowering, const ArgumentPlacer& named);
  void (*start)(Lowering& lowering, NodeId list);
  NodeId (*take)(Lowering& lowering, Type type, NodeId list);
};

// What the callee takes off the stack.
enum class Popped : u8 {
  Nothing,
  ResultAddress,
  Arguments,
  // With padding, so that a tail call can put more or fewer in their place and leave the stack aligned. The stack
  // pointer at which such a callee unwinds is therefore unknown to its caller.
  PaddedArguments,
};

// Where there is none, the attribute changes nothing.
struct SwiftRegisters {
  Reg operator[](ParamAttrs::Role role) const {
    using Role = ParamAttrs::Role;
    return role == Role::SwiftSelf    ? self
           : role == Role::SwiftError ? error
           : role == Role::SwiftAsync ? async
                                      : Reg::None;
  }

  Reg self = Reg::None;
  Reg error = Reg::None;  // carries what the pointer leads to, in and out
  Reg async = Reg::None;
};

struct Convention {
  // The register type of a pointer or an integer that needs no cutting or extending; void for any other type.
  Type plain_word(const Lowering& lowering, Type type) const {
    const Type word = lowering.target.pointer;
    if (type == word || type == Type::pointer()) return word;
    return type == kI32 && cutting.extended_bits == 32 ? type : kVoid;
  }
  bool has_results_of(const Convention& other) const {
    return results.data() == other.results.data() && results.size() == other.results.size();
  }
  // Whether even a call with a few words as its arguments may write to the outgoing area.
  bool always_uses_stack() const { return arguments[0].registers.empty() || home_bytes != 0; }

  // Arguments and results.
  std::span<const RegisterRule> arguments;
  std::span<const RegisterRule> results;
  Cutting cutting = {};
  PlaceArgument* place = place_in_order;
  PlaceByval* place_byval = place_bytes_on_stack;
  const VariadicList* list = nullptr;
  const ResultStack* result_stack = nullptr;
  // Refuses the types for which inreg means what `place` does not do.
  void (*check_in_reg)(Type type) = nullptr;

  // Registers with a role.
  Reg nest = Reg::None;
  Reg result_address = Reg::None;    // takes the address of a result in memory, if the first argument does not
  Reg returned_address = Reg::None;  // gives back the address of a result in memory
  Reg variadic_count = Reg::None;    // tells a variadic callee how many vector registers hold arguments
  SwiftRegisters swift = {};
  UnitMask callee_saved = 0;  // but for those that hold results
  UnitMask clobbered = 0;
  UnitMask half_kept = 0;       // see CallSite
  UnitMask reserved = 0;        // its functions leave these alone throughout
  bool has_functions = true;    // else only calls may have it
  bool keeps_arguments = true;  // those that come in callee-saved registers

  // The stack.
  u8 slot_bytes = 8;  // the least size and alignment of a stack argument
  u8 home_bytes = 0;  // that a caller leaves below the stack arguments
  Popped popped = Popped::Nothing;

  // Tail calls.
  bool makes_tail_calls = true;        // its epilogue leaves every register that a call needs alone
  bool guarantees_tail_calls = false;  // among its own functions, `tail` is no mere hint
  UnitMask jump_registers = 0;         // if not zero, an indirect one needs one of these to be free
  // Whether the target's other tables of `results` return this type, in this many parcels, as this one does.
  bool (*all_return_alike)(Type type, size_t parcels) = nullptr;
};

constexpr Convention with_guaranteed_tail_calls(Convention convention) {
  convention.popped = Popped::PaddedArguments;
  convention.guarantees_tail_calls = true;
  return convention;
}

// What most tables of results agree on: nothing, a pointer or a scalar integer.
constexpr bool is_returned_in_words(Type type) {
  return type.is_void() || type.is_pointer() || (type.is_integer() && !type.is_vector());
}

}  // namespace tessera
