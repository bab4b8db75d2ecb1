#pragma once

#include <string>

#include "support/bits.h"

namespace tessera {

// Limits on the input. The readers refuse anything past them.
inline constexpr unsigned kMaxIntegerBits = 4096;
inline constexpr unsigned kMaxLanes = 4096;
inline constexpr unsigned kMaxVectorBits = 65536;       // but for lanes of i32
inline constexpr unsigned kMaxAggregateLeaves = 16384;  // scalars and vectors in one first-class value
inline constexpr unsigned kMaxNesting = 256;            // of types, constants and metadata

// A type in one word. Scalars and vectors need no table, so any thread can make new ones.
class Type {
 public:
  enum class Kind : u8 {
    Void,
    Integer,
    Float,      // by width: half, float, double, x86_fp80, fp128
    Pointer,    // only before lowering
    Composite,  // a struct, array or function type in the module's table
    Other,      // see OtherType
    BFloat,     // a float too, with which it shares its last two bits
  };
  // Types that a module may declare, but whose values are never compiled.
  enum class OtherType : u8 { Label, Metadata, Token, PpcFp128, X86Amx, Scalable, TargetExtension };

  constexpr Type() = default;
  // Legalisation may use up to four times kMaxIntegerBits.
  static constexpr Type integer(unsigned bits) { return {Kind::Integer, bits}; }
  static constexpr Type floating(unsigned bits) { return {Kind::Float, bits}; }
  static constexpr Type bfloat() { return {Kind::BFloat, 16}; }
  static constexpr Type pointer(unsigned address_space = 0) { return {Kind::Pointer, address_space}; }
  static constexpr Type composite(u32 index) { return {Kind::Composite, index}; }
  static constexpr Type other(OtherType which) { return {Kind::Other, static_cast<u32>(which)}; }
  // A vector of this type's elements; the element itself for zero lanes.
  constexpr Type with_lanes(unsigned lanes) const { return from_raw((raw_ & kElementMask) | lanes << kLaneShift); }
  constexpr Type with_element(Type element) const { return element.with_lanes(lanes()); }

  constexpr Kind kind() const { return static_cast<Kind>(raw_ & 7); }  // of the element, for a vector
  constexpr bool is_void() const { return raw_ == 0; }
  constexpr bool is_composite() const { return kind() == Kind::Composite; }
  constexpr bool is_vector() const { return lanes() != 0; }
  // These five hold for vectors of such elements too.
  constexpr bool is_integer() const { return kind() == Kind::Integer; }
  constexpr bool is_float() const { return (raw_ & 3) == static_cast<u32>(Kind::Float); }
  constexpr bool is_bfloat() const { return kind() == Kind::BFloat; }
  constexpr bool is_short_float() const { return is_float() && bits() == 16; }  // half or bfloat
  constexpr bool is_pointer() const { return kind() == Kind::Pointer; }

  constexpr unsigned lanes() const { return is_composite() ? 0 : raw_ >> kLaneShift; }  // zero for a scalar
  constexpr Type element() const { return with_lanes(0); }
  constexpr unsigned bits() const { return (raw_ & kElementMask) >> 3; }  // of one integer or float element
  constexpr unsigned total_bits() const { return bits() * (is_vector() ? lanes() : 1); }
  constexpr unsigned store_bytes() const { return (total_bits() + 7) / 8; }
  constexpr Type as_integer() const { return with_element(integer(bits())); }
  constexpr unsigned address_space() const { return bits(); }
  constexpr u32 composite_index() const { return raw_ >> 3; }
  constexpr OtherType other_type() const { return static_cast<OtherType>(bits()); }

  constexpr u32 raw() const { return raw_; }
  static constexpr Type from_raw(u32 raw) { return {Kind::Void, 0, raw}; }
  friend constexpr bool operator==(Type, Type) = default;

 private:
  static constexpr unsigned kLaneShift = 18;
  static constexpr u32 kElementMask = (u32{1} << kLaneShift) - 1;
  constexpr Type(Kind kind, u32 payload, u32 rest = 0) : raw_(static_cast<u32>(kind) | payload << 3 | rest) {}

  u32 raw_ = 0;
};

inline constexpr Type kVoid, kI1 = Type::integer(1), kI8 = Type::integer(8), kI16 = Type::integer(16),
                             kI32 = Type::integer(32), kI64 = Type::integer(64), kI128 = Type::integer(128),
                             kF16 = Type::floating(16), kF32 = Type::floating(32), kF64 = Type::floating(64),
                             kF80 = Type::floating(80), kF128 = Type::floating(128), kBF16 = Type::bfloat();

// As the IR spells it; Module::type_name also spells out composite types.
std::string to_string(Type type);

}  // namespace tessera
