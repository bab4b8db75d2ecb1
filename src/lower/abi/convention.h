// A calling convention as data, and the one mechanism that applies it.
//
// A value is cut into parcels that each fit a register, as llc cuts it, and whatever the target's legal types are.
// Each parcel takes the first free register of the first rule that accepts its kind, or else a place on the stack.
#pragma once

#include "lower/build/builder.h"

namespace tessera {

enum ParcelKind : u8 {
  kIntegerParcel = 1,
  kHalfParcel = 2,   // carried in the low bits of a float
  kFloatParcel = 4,  // float or double
  kExtendedParcel = 8,
  kQuadParcel = 16,
  kVectorParcel = 32,
  kNarrowParcel = 64,   // an integer of at most 16 bits, before any extension
  kDoubleParcel = 128,  // as well as kFloatParcel
};

class ArgumentPlacer;

struct RegisterRule {
  u8 kinds;  // ParcelKind
  std::span<const Reg> registers;
};

struct Convention {
  // The register type of a pointer or an integer that needs no cutting or extending; void for any other type.
  Type plain_word(const Lowering& lowering, Type type) const {
    const Type word = lowering.target.pointer;
    if (type == word || type == Type::pointer()) return word;
    return type == kI32 && extended_bits == 32 ? type : kVoid;
  }

  // The first rule of each list is the one for words. A parcel follows the first rule that has its kind.
  std::span<const RegisterRule> arguments;
  std::span<const RegisterRule> results;
  Reg nest = Reg::None;
  Reg result_address = Reg::None;    // takes the address of a result in memory, if the first argument does not
  Reg returned_address = Reg::None;  // gives back the address of a result in memory
  Reg variadic_count = Reg::None;    // tells a variadic callee how many vector registers hold arguments
  UnitMask callee_saved = 0;         // but for those that hold results
  UnitMask clobbered = 0;
  UnitMask half_kept = 0;       // see CallSite
  UnitMask jump_registers = 0;  // if not zero, an indirect tail call needs one of these to be free
  u8 home_bytes = 0;            // that a caller leaves below the stack arguments; a va_list is then a pointer
  u8 stacked_kinds = 0;         // results of these kinds that find no register come back on a register stack,
  u8 stacked_count = 0;         // up to this many,
  Type stacked_type;            // converted to this type
  u8 slot_bytes = 8;            // the least size and alignment of a stack argument
  u8 extended_bits = 32;        // how far zeroext and signext reach
  u16 vector_bits = 128;
  bool extends_small_results = true;  // if not, i8 and i16 results stay as they are, and i1 becomes i8
  bool pairs_stay_whole = false;      // a double-word integer is all in registers, or all on the stack and aligned
  bool splits_start_even = false;     // a value of several words starts at an even register, or an even stack slot
  bool arrays_stay_whole = false;     // an array of like parcels is all in registers, or all on the stack and packed
  bool has_half_vectors = false;      // a vector of half `vector_bits` goes as a float of that width
  bool has_vector_pairs = false;      // a vector register may also hold twice `vector_bits`,
  bool stacks_vector_pairs = false;   // but not as an argument
  bool makes_tail_calls = true;       // its epilogue leaves every register that a call needs alone
  bool wide_by_reference = false;     // a wide float, or integers of several whole words, go as the address of a copy
  bool has_double_words = false;      // with that: such integers are made of those, and lanes too come back in memory
  bool byval_by_reference = false;    // and so does a byval argument
  bool trusts_extension = false;      // whoever receives a zeroext or signext integer may rely on its upper bits
  bool half_is_high = false;          // in a float register; the stack still has it in the low bits
  bool floats_in_words = false;       // floats and vectors go as the integers of their bits
  bool widens_single_lanes = false;   // a vector of one lane, or of any number of halves, goes in vector registers too
  bool widens_odd_vectors = true;     // with `has_half_vectors`: also one of a single lane, or of halves
  bool large_by_reference = false;    // a parcel of more than a word goes as the address of a copy
  bool halves_in_words = false;       // a half goes as the integer of its bits
  bool inreg_moves_floats = false;    // to vector registers, which is not supported
  bool pops_arguments = false;        // the callee takes them off the stack;
  bool pops_result_address = false;   // or only that one
  // A byval argument takes the word registers that are left, and the callee stores those just below the rest of it.
  bool splits_byval = false;
  // If the ABI's habits go beyond these: cuts a value with ArgumentPlacer::cut, and gives the parcels their places.
  void (*place)(ArgumentPlacer& placer, Type type, NodeId value, const ParamAttrs& attrs) = nullptr;
};

struct Parcel {
  Type type;  // a legal one
  u8 kind = kIntegerParcel;
  Reg reg = Reg::None;  // if none: in memory for an argument, and on the register stack for a result
  bool is_byval = false;
  bool starts_split = false;        // the first of an integer's or a vector's several words
  bool starts_float_words = false;  // the first word of what has a float register: as a result, it takes an even one
  u32 offset = 0;                   // among the stack arguments; negative for a byval one that starts in registers
  NodeId value;
  bool is_short_vector = false;  // only its first half matters, which a convention may pass as an integer
  bool is_reference = false;     // the address of a copy in the caller's frame
};

// Cuts values into parcels, and puts them together again.
class Cutter {
 public:
  Cutter(Lowering& lowering, const Convention& convention, bool for_results)
      : lowering_(lowering), convention_(convention), for_results_(for_results) {}

  // Appends the parcels of `type`. They hold the parts of `value`, unless that is none.
  void cut(Type type, NodeId value, const ParamAttrs& attrs, Vec<Parcel>& out);
  // Takes its share from the front of `parcels`.
  NodeId join(Type type, const ParamAttrs& attrs, std::span<const Parcel>& parcels);

 private:
  struct VectorPlan;

  Type integer_carrier(Type type, const ParamAttrs& attrs) const;
  bool goes_by_reference(Type type) const;
  Type referenced_lane(Type type) const;
  void cut_reference(Type type, NodeId value, const ParamAttrs& attrs, Vec<Parcel>& out);
  NodeId join_reference(Type type, std::span<const Parcel>& parcels);
  VectorPlan plan_vector(Type type) const;
  VectorPlan plan_vector(Type type, unsigned width) const;
  Type lane_carrier(Type type) const;
  void cut_integer(Type type, NodeId value, const ParamAttrs& attrs, Vec<Parcel>& out);
  void put(const Parcel& parcel, Vec<Parcel>& out);
  NodeId take_as(Type type, std::span<const Parcel>& parcels);
  bool goes_as_bits(Type type) const;
  void cut_float(Type type, NodeId value, Vec<Parcel>& out);
  void cut_bits(Type type, NodeId value, Vec<Parcel>& out);
  NodeId join_bits(Type type, std::span<const Parcel>& parcels);
  NodeId join_float(Type type, std::span<const Parcel>& parcels);
  void cut_vector(Type type, NodeId value, Vec<Parcel>& out);
  NodeId join_integer(Type type, const ParamAttrs& attrs, std::span<const Parcel>& parcels);
  NodeId join_vector(Type type, std::span<const Parcel>& parcels);

  Lowering& lowering_;
  const Convention& convention_;
  bool for_results_;
};

// `count` lanes of a vector from lane `first` on; those past its end are undefined.
NodeId slice_lanes(Lowering& lowering, NodeId vector, unsigned first, unsigned count);

// Gives arguments their places, from left to right.
class ArgumentPlacer {
 public:
  ArgumentPlacer(Lowering& lowering, const Convention& convention)
      : parcels(lowering.arena),
        byval_words(lowering.arena),
        stack_bytes(convention.home_bytes),
        lowering_(lowering),
        convention_(convention) {}

  // `value` is none for a parameter. A byval argument is one parcel: its address.
  void add(Type type, NodeId value, const ParamAttrs& attrs) {
    const std::span<const Reg> registers = convention_.arguments[0].registers;
    const Type word = convention_.plain_word(lowering_, type);
    if (word.is_void() || parcels.size() != plain_ || plain_ >= registers.size() || attrs.byval || attrs.nest ||
        attrs.refused != 0 || attrs.sret)
      return add_any(type, value, attrs);
    const Reg reg = registers[plain_++];
    taken |= lowering_.target[reg].units;
    parcels.push_back({.type = word, .reg = reg, .value = value});
  }
  u32 popped_bytes() const;  // by the callee
  // How many registers of the first rule for `kind` are taken.
  unsigned registers_taken(ParcelKind kind) const;

  // For Convention::place.
  Lowering& lowering() const { return lowering_; }
  const Convention& convention() const { return convention_; }
  std::span<Parcel> cut(Type type, NodeId value, const ParamAttrs& attrs);  // adds parcels with no place yet
  Reg take_register(u8 kind);                                               // none if all are taken
  u32 take_stack(u64 size, u32 align);
  void skip_to_even();

  Vec<Parcel> parcels;
  Vec<Parcel> byval_words;  // more registers: those of split arguments, whose `offset` is that of their home
  UnitMask taken = 0;
  u32 stack_bytes = 0;
  u32 stack_align = 1;
  bool is_variadic = false;    // of a call
  bool is_past_named = false;  // the arguments to come match an ellipsis

 private:
  void add_any(Type type, NodeId value, const ParamAttrs& attrs);
  void add_split(NodeId address, const ParamAttrs& attrs);
  void add_copy(NodeId address, const ParamAttrs& attrs);
  void place_pair(Parcel& low, Parcel& high);
  bool place_array(std::span<Parcel> members, u32 align);

  Lowering& lowering_;
  const Convention& convention_;
  bool has_result_address_ = false;  // as the first argument
  u32 plain_ = 0;                    // how many plain words came first
};

struct ResultPlaces {
  Vec<Parcel> parcels;
  UnitMask taken = 0;
  unsigned stacked = 0;
  bool in_memory = false;  // the caller then passes an address before the first argument, and there are no parcels
};
ResultPlaces place_result(Lowering& lowering, const Convention& convention, Type type, NodeId value,
                          const ParamAttrs& attrs);

u32 byval_align(const Module& module, const ParamAttrs& attrs);

}  // namespace tessera
