// Gives arguments and results their places under a convention.
//
// Arguments are placed from left to right, and a place once given does not change. A register is free as long as none
// of its units is in `taken`, so a later argument fills any gap that a placing function does not close by taking it.
#pragma once

#include "lower/abi/convention.h"
#include "lower/hooks.h"

namespace tessera {

// Of the hidden first argument, for a result in memory.
inline constexpr ParamAttrs kResultAddress{.sret = true};

class ArgumentPlacer {
 public:
  ArgumentPlacer(Lowering& lowering, const Convention& convention)
      : parcels(lowering.arena),
        extras(lowering.arena),
        stack_bytes(convention.home_bytes),
        lowering_(lowering),
        convention_(convention) {}

  // `value` is none for a parameter. A byval argument is one parcel: its address.
  void add(Type type, NodeId value, const ParamAttrs& attrs) {
    const std::span<const Reg> registers = convention_.arguments[0].registers;
    const Type word = convention_.plain_word(lowering_, type);
    if (word.is_void() || parcels.size() != plain_ || plain_ >= registers.size() || attrs.byval || attrs.nest ||
        attrs.refused != 0 || attrs.sret || attrs.role != ParamAttrs::Role::None)
      return add_any(type, value, attrs);
    const Reg reg = registers[plain_++];
    taken |= lowering_.target[reg].units;
    parcels.push_back({.type = word, .reg = reg, .value = value});
  }
  // After the last argument.
  void close() {
    if (convention_.popped == Popped::PaddedArguments) pad();
  }
  // By the callee.
  u32 popped_bytes() const {
    if (convention_.popped == Popped::Nothing) return 0;
    if (convention_.popped != Popped::ResultAddress) return stack_bytes;
    return has_result_address_ && parcels[0].reg == Reg::None ? convention_.slot_bytes : 0;
  }
  // How many registers of the first rule for `kind` are taken.
  unsigned registers_taken(ParcelKind kind) const;

  // For a convention's placing functions.
  Lowering& lowering() const { return lowering_; }
  const Convention& convention() const { return convention_; }
  std::span<Parcel> cut(Type type, NodeId value, const ParamAttrs& attrs);  // adds parcels with no place yet
  Reg take_register(u8 kind);                                               // none if all are taken
  u32 take_stack(u64 size, u32 align);
  void stack_naturally(Parcel& parcel);  // aligned to its size
  void place_next(Parcel& parcel);       // in a register, or else like that
  void skip_to_even();                   // to an even register for words, or an even stack slot

  Vec<Parcel> parcels;
  // More registers, beside the parcels: a second copy of one, or the first words of a byval argument. The callee stores
  // those at their `offset`, just below the rest.
  Vec<Parcel> extras;
  UnitMask taken = 0;
  u32 stack_bytes = 0;
  u32 stack_align = 1;
  bool is_variadic = false;    // of a call
  bool is_past_named = false;  // the arguments to come match an ellipsis

 private:
  void add_any(Type type, NodeId value, const ParamAttrs& attrs);
  void pad();

  Lowering& lowering_;
  const Convention& convention_;
  bool has_result_address_ = false;  // as the first argument
  u32 plain_ = 0;                    // how many plain words came first
};

struct ResultPlaces {
  Vec<Parcel> parcels;
  UnitMask taken = 0;
  unsigned stacked = 0;    // how many are on the ResultStack
  bool in_memory = false;  // the caller then passes an address before the first argument, and there are no parcels
};
ResultPlaces place_result(Lowering& lowering, const Convention& convention, Type type, NodeId value,
                          const ParamAttrs& attrs);

u32 byval_align(const Module& module, const ParamAttrs& attrs);

inline Access stack_access(const Lowering& lowering, u32 offset) {
  return Access::aligned(common_align(lowering.info.policy.stack_align, offset));
}

// A big-endian target keeps a small argument at the far end of its stack slot.
inline i32 stack_offset(const Lowering& lowering, const Convention& convention, const Parcel& parcel) {
  const u32 size = parcel.type.store_bytes();
  const bool padded = lowering.target.big_endian && size < convention.slot_bytes;
  return static_cast<i32>(parcel.offset + (padded ? convention.slot_bytes - size : 0));
}

// Whoever extends a small integer leaves the integer itself in the low bits, and a zero-extended i1 is a legal i1.
inline void read_without_extension(const Lowering& lowering, const Convention& convention, Parcel& parcel, Type type,
                                   const ParamAttrs& attrs) {
  const bool is_small = (type == kI8 || type == kI16) && !convention.cutting.trusts_extension;
  const bool is_bit = type == kI1 && attrs.zero_ext && !lowering.target.keeps_whole_registers;
  if (parcel.reg != Reg::None && (is_small || is_bit)) parcel.type = type;
}

}  // namespace tessera
