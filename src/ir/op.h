#pragma once

#include <string_view>

#include "support/bits.h"

namespace tessera {

// A target's own operations, which its description declares, are numbered from FirstTarget.
enum class Op : u16 {
#define OP(id, name, traits) id,
#include "ir/ops.def"
#undef OP
  FirstTarget
};

enum OpTraits : u8 {
  kPure = 0,
  kCommutes = 1,         // pure, and its two operands may change places
  kFloats = 2,           // belongs to no block: made wherever it is needed
  kPinned = 4,           // stays where it is, but may be dropped when unused
  kReads = 8 | kPinned,  // reads memory
  kEffect = 16 | kPinned,
  kEnds = 32 | kEffect,  // ends its block
};

inline constexpr u8 kOpTraits[] = {
#define OP(id, name, traits) traits,
#include "ir/ops.def"
#undef OP
};

inline constexpr std::string_view kOpNames[] = {
#define OP(id, name, traits) #name,
#include "ir/ops.def"
#undef OP
};

constexpr bool is_integer_compare(Op op) { return op >= Op::Eq && op <= Op::Sle; }
constexpr bool is_float_compare(Op op) { return op >= Op::FOeq && op <= Op::FUne; }
constexpr bool is_compare(Op op) { return op >= Op::Eq && op <= Op::FUne; }

}  // namespace tessera
