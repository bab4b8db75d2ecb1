// How a value of any type is cut into parcels. Where no C ABI says, this follows llc 22.
//
// Invariants:
//   - The parcels' number, types and kinds depend on the value's type, its attributes and the Cutting alone. So caller
//     and callee agree, and a type can be cut with no value at hand.
//   - `join` takes exactly the parcels that `cut` gives, in the same order. A placing function may turn a float into
//     its bits or a short vector into its first half, and `join` accepts those too.
//   - Cutting comes before legalising, and makes illegal operations freely. Only the parcels have legal types.
#pragma once

#include "lower/abi/parcel.h"
#include "lower/build/builder.h"

namespace tessera {

inline const ParamAttrs kNoAttrs;

// What carries a float.
enum class Carriage : u8 {
  Own,       // a parcel of its own type
  Words,     // the integer of its bits
  LowBits,   // of a float; for a half
  Boxed,     // likewise, with ones above it
  HighBits,  // likewise, in a register; the stack still has it in the low bits
};

// A vector goes as `count` vectors of type `carrier`. If that is zero, it goes lane by lane, each as a `carrier`.
struct VectorPlan {
  Type carrier;
  unsigned count = 0;
};

constexpr bool is_register_width(unsigned bits) { return bits >= 8 && bits <= 64 && std::has_single_bit(bits); }
inline VectorPlan plan_lanes(Type vector) { return {vector.element()}; }
// In registers of `width` bits, with more lanes or wider ones where llc adds those; or else lane by lane.
VectorPlan plan_registers(Type vector, unsigned width);

// A convention's choices in cutting.
struct Cutting {
  u8 extended_bits = 32;          // how far zeroext and signext reach
  u8 small_result_bits = 32;      // the same, for an i1, an i8 or an i16 that is a result
  u8 wide_words = 1;              // an integer wider than a word takes a multiple of this many
  bool trusts_extension = false;  // whoever receives a zeroext or signext integer may rely on its upper bits
  Carriage half = Carriage::LowBits;
  Carriage quad = Carriage::Own;    // where fp128 is no legal type, always words
  Carriage floats = Carriage::Own;  // all the others, and the carriers of vectors
  u8 largest_argument = 255;        // a float or vector parcel of more bytes goes as the address of a copy
  u16 vector_bits = 0;              // of a vector register; a carrier of fewer goes as a float
  VectorPlan (*plan_vector)(Type vector) = plan_lanes;
  // Whether an argument that is a vector, or wider than a word, goes whole as the address of a copy.
  bool (*passes_by_reference)(Type type) = nullptr;
  // Whether a result goes to memory even if there are registers for its parcels.
  bool (*returns_in_memory)(const Module& module, Type type) = nullptr;
};

// Cuts values into parcels, and puts them together again.
class Cutter {
 public:
  Cutter(Lowering& lowering, const Cutting& cutting, bool for_results)
      : lowering_(lowering), cutting_(cutting), for_results_(for_results) {}

  // Appends the parcels of `type`. They hold the parts of `value`, unless that is none.
  void cut(Type type, NodeId value, const ParamAttrs& attrs, Vec<Parcel>& out);
  // Takes its share from the front of `parcels`.
  NodeId join(Type type, const ParamAttrs& attrs, std::span<const Parcel>& parcels);

 private:
  Type integer_carrier(Type type, const ParamAttrs& attrs) const;
  bool goes_by_reference(Type type) const;
  Access word_access() const { return Access::aligned(lowering_.target.pointer.store_bytes()); }
  Type referenced_lane(Type type) const;
  void cut_reference(Type type, NodeId value, const ParamAttrs& attrs, Vec<Parcel>& out);
  NodeId join_reference(Type type, std::span<const Parcel>& parcels);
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
  const Cutting& cutting_;
  bool for_results_;
};

// `count` lanes of a vector from lane `first` on; those past its end are undefined.
NodeId slice_lanes(Lowering& lowering, NodeId vector, unsigned first, unsigned count);

}  // namespace tessera
