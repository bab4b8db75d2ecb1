// Calls that lowering itself makes, to the C library and to the runtime library.
#include "lower/abi/addresses.h"
#include "lower/abi/call_lowering.h"

namespace tessera {

SymbolId library_symbol(Lowering& lowering, std::string_view name) {
  // Only the latest are searched: a repeated entry is harmless, and a long search is not.
  constexpr u32 kSearched = 16;
  FunctionInfo& info = lowering.info;
  for (u32 i = info.locals.size(); i-- > 0 && i + kSearched >= info.locals.size();)
    if (info.locals[i].kind == LocalSymbol::Kind::External && info.locals[i].name == name)
      return SymbolId(info.module.globals.size() + i);
  return info.add_local({.kind = LocalSymbol::Kind::External, .name = lowering.arena.copy(name)});
}

NodeId call_library(Lowering& lowering, std::string_view name, Type result, Nodes args, bool is_signed) {
  if (const NodeId value = lowering.target.lowering->call_routine(lowering, name, result, args)) return value;
  return call_by_convention(lowering, name, CallingConv::C, result, args, is_signed);
}

void LoweringHooks::clear_cache(Lowering& lowering, Nodes bounds) const {
  call_library(lowering, "__clear_cache", kVoid, bounds);
}

NodeId call_by_convention(Lowering& lowering, std::string_view name, CallingConv convention, Type result, Nodes args,
                          bool is_signed) {
  const std::span<ParamAttrs> params = lowering.arena.array<ParamAttrs>(args.size());
  const unsigned word = lowering.target.pointer.bits();
  i64 in_registers = lowering.info.policy.library_register_words;
  for (size_t i = 0; i < args.size(); ++i) {
    const Type type = lowering.type_of(args[i]);
    params[i].sign_ext = is_signed || (type == kI32 && lowering.target.lowering->facts.signs_every_int);
    params[i].zero_ext = !params[i].sign_ext;
    params[i].in_reg = type.is_integer() && (in_registers -= (type.bits() + word - 1) / word) >= 0;
  }
  CallInfo call{.params = params};
  call.convention = convention;
  const NodeId callee = lower_callee(lowering, library_symbol(lowering, name));
  return CallLowering(lowering, call, result, false).lower(callee, args, false, false).value;
}

}  // namespace tessera
