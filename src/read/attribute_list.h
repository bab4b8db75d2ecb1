// The attributes of a function or of a call, as both readers collect them.
#pragma once

#include <span>

#include "ir/attributes.h"

namespace tessera::read {

// `number` and `type` are the attribute's argument, where it has one.
void apply(ParamAttrs& attrs, Attribute attribute, u64 number, Type type);
void apply(FunctionAttrs& attrs, Attribute attribute, u64 number);
void apply(FunctionAttrs& attrs, std::string key, std::string value);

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
