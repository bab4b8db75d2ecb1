// A parcel is what one register or one stack slot carries of an argument or a result.
#pragma once

#include "ir/graph.h"
#include "machine/registers.h"

namespace tessera {

enum ParcelKind : u8 {
  kIntegerParcel = 1,
  kHalfParcel = 2,   // carried in a float
  kFloatParcel = 4,  // float or double
  kExtendedParcel = 8,
  kQuadParcel = 16,
  kVectorParcel = 32,
  kNarrowParcel = 64,   // an integer of at most 16 bits, before any extension
  kDoubleParcel = 128,  // as well as kFloatParcel
};

struct Parcel {
  Type type;  // a legal one
  u8 kind = kIntegerParcel;
  Reg reg = Reg::None;  // if none: in memory for an argument, and on the ResultStack for a result
  bool is_byval = false;
  bool starts_split = false;        // the first of an integer's or a vector's several words
  bool starts_float_words = false;  // the first word of what has a float register: as a result, it takes an even one
  u32 offset = 0;                   // among the stack arguments; negative for a byval one that starts in registers
  NodeId value;
  bool is_short_vector = false;  // only its first half matters, which a convention may pass as an integer
  bool is_reference = false;     // the address of a copy in the caller's frame
};

}  // namespace tessera
