// The attributes of a function or of a call, as both readers collect them.
#pragma once

#include <span>

#include "ir/attributes.h"

namespace tessera::read {

// Those that bear on code generation, numbered as in bitcode.
enum class Attribute : u32 {
  Ignored = 0,
  Align = 1,
  ByVal = 3,
  InReg = 5,
  MinSize = 6,
  Naked = 7,
  Nest = 8,
  NoBuiltin = 10,
  NoImplicitFloat = 13,
  NonLazyBind = 15,
  NoRedZone = 16,
  NoReturn = 17,
  NoUnwind = 18,
  OptSize = 19,
  Returned = 22,
  ReturnsTwice = 23,
  SignExt = 24,
  AlignStack = 25,
  Ssp = 26,
  SspReq = 27,
  SspStrong = 28,
  Sret = 29,
  UwTable = 33,
  ZeroExt = 34,
  Cold = 36,
  OptNone = 37,
  InAlloca = 38,
  SafeStack = 44,
  SwiftSelf = 46,
  SwiftError = 47,
  StrictFp = 54,
  NoCfCheck = 56,
  ShadowCallStack = 58,
  SpeculativeLoadHardening = 59,
  Preallocated = 65,
  SwiftAsync = 75,
  ElementType = 77,
  ReturnThunk = 84,
  NoExt = 99,
};

// `number` and `type` are the attribute's argument, where it has one.
void apply(ParamAttrs& attrs, Attribute attribute, u64 number, Type type);
void apply(FunctionAttrs& attrs, Attribute attribute, u64 number);

void join(ParamAttrs& into, const ParamAttrs& more);
void join(FunctionAttrs& into, const FunctionAttrs& more);
bool is_empty(const ParamAttrs& attrs);

// Checks that `bytes` is a power of two that fits.
u32 checked_alignment(u64 bytes);

struct PlacedAttrs {
  u32 parameter = 0;
  ParamAttrs attrs;
};

struct AttributeList {
  const FunctionAttrs* function = nullptr;
  ParamAttrs result;
  std::span<const PlacedAttrs> params;  // only those that have any
};

}  // namespace tessera::read
