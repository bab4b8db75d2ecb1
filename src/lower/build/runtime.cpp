#include "lower/build/runtime.h"

#include "lower/hooks.h"
#include "support/error.h"

namespace tessera {
namespace {

std::string_view join_name(Arena& arena, std::initializer_list<std::string_view> parts) {
  Vec<char> name(arena);
  for (const std::string_view part : parts) name.append(part);
  return {name.data(), name.size()};
}

std::string_view libm_suffix(const Lowering& lowering, Type type) {
  if (type == kF32) return "f";
  if (type == kF64) return "";
  return type == kF128 ? lowering.target.lowering->facts.quad_suffix : "l";
}

}  // namespace

std::string_view mode_name(Type type) {
  switch (type.bits()) {
    case 16: return type.is_float() ? "hf" : "hi";
    case 32: return type.is_float() ? "sf" : "si";
    case 64: return type.is_float() ? "df" : "di";
    case 80: return "xf";
    case 128: return type.is_float() ? "tf" : "ti";
    default: unsupported("the runtime library has no routines for {}", to_string(type));
  }
}

NodeId call_runtime(Lowering& lowering, std::initializer_list<std::string_view> name, Type result,
                    std::initializer_list<NodeId> args, bool is_signed) {
  return call_library(lowering, join_name(lowering.arena, name), result, Nodes(args.begin(), args.size()), is_signed);
}

NodeId call_libm(Lowering& lowering, std::string_view function, Type variant, Type result, Nodes args) {
  const std::string_view name = join_name(lowering.arena, {function, libm_suffix(lowering, variant)});
  return call_library(lowering, name, result, args, /*is_signed=*/true);
}

}  // namespace tessera
