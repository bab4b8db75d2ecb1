#include "lower/abi/addresses.h"

#include <algorithm>

#include "lower/build/legalise.h"
#include "lower/hooks.h"

namespace tessera {
namespace {

// The small code model leaves this much room around every object, so a smaller offset cannot overflow a relocation.
constexpr i32 kFoldableOffset = 1 << 24;

// Whether the linker is sure to find the definition in the same executable or shared object.
bool is_near(const FunctionInfo& info, const Global& global) {
  const Relocation model = info.options.relocation;
  if (global.kind == Global::Kind::Label) return true;
  if (global.marks->is_absolute) return false;
  if (global.linkage == Linkage::ExternWeak) return global.dso_local && model == Relocation::Static;
  const bool exported = global.visibility == Visibility::Default && global.linkage != Linkage::Internal &&
                        global.linkage != Linkage::Private;
  return !exported || (global.dso_local && model != Relocation::Pic);
}

// The fastest model that is right, or a faster one if the global asks for it.
TlsModel tls_model(const FunctionInfo& info, const Global& global) {
  const bool near = is_near(info, global);
  if (info.options.relocation == Relocation::Pic)
    return std::max(global.tls, near ? TlsModel::LocalDynamic : TlsModel::GeneralDynamic);
  return std::max(global.tls, near ? TlsModel::LocalExec : TlsModel::InitialExec);
}

NodeId thread_local_address(Lowering& lowering, SymbolId symbol) {
  const FunctionInfo& info = lowering.info;
  const AddressHooks& hooks = lowering.target.lowering->addresses;
  check_thread_local(info.options, info.module[symbol]);
  if (!info.options.for_jit)
    return hooks.thread_local_address(lowering, bare_symbol(lowering, symbol), tls_model(info, info.module[symbol]));
  const NodeId variable = hooks.far_address(lowering, symbol);
  return call_library(lowering, "__tessera_thread_address", lowering.target.pointer, {&variable, 1});
}

}  // namespace

NodeId AddressHooks::near_address(Lowering& lowering, NodeId symbol) const {
  const bool is_absolute = lowering.info.options.relocation == Relocation::Static && facts.absolute;
  return is_absolute ? lowering.unary(*facts.absolute, symbol) : symbol;
}

NodeId AddressHooks::far_address(Lowering& lowering, SymbolId symbol) const {
  return lowering.unary(facts.got, bare_symbol(lowering, symbol));
}

NodeId AddressHooks::thread_pointer(Lowering& lowering) const {
  return lowering.make(facts.thread_pointer, lowering.target.pointer, {});
}

bool may_have_offset(const Module& module, SymbolId symbol, i64 offset) {
  return offset % 2 == 0 || !module.is_global(symbol) || module[symbol].kind == Global::Kind::Variable;
}

NodeId lower_address(Lowering& lowering, SymbolRef symbol) {
  const FunctionInfo& info = lowering.info;
  const AddressHooks& hooks = lowering.target.lowering->addresses;
  bool is_direct = false;
  if (info.module.is_global(symbol.id)) {
    const Global& global = info.module[symbol.id];
    if (global.tls != TlsModel::None) return lowering.offset(thread_local_address(lowering, symbol.id), symbol.offset);
    is_direct = is_near(info, global) && hooks.can_address(info.module, global);
  } else {
    is_direct = info.local(symbol.id).kind != LocalSymbol::Kind::External;
  }
  if (!is_direct) return lowering.offset(hooks.far_address(lowering, symbol.id), symbol.offset);
  const bool is_small = symbol.offset > -kFoldableOffset && symbol.offset < kFoldableOffset;
  const i32 folded = is_small && may_have_offset(info.module, symbol.id, symbol.offset) ? symbol.offset : 0;
  const NodeId node = hooks.near_address(lowering, bare_symbol(lowering, symbol.id, folded));
  return lowering.offset(node, symbol.offset - folded);
}

NodeId lower_callee(Lowering& lowering, SymbolId symbol) {
  const FunctionInfo& info = lowering.info;
  const AddressHooks& hooks = lowering.target.lowering->addresses;
  bool binds_early = info.policy.library_through_got, near = false;
  if (info.module.is_global(symbol)) {
    const Global& global = info.module[symbol];
    if (global.tls != TlsModel::None) return lower_address(lowering, {symbol});
    near = is_near(info, global);
    binds_early = global.attrs != nullptr && global.attrs->non_lazy_bind && !near;
  }
  if (binds_early) return hooks.far_address(lowering, symbol);
  if (const NodeId special = hooks.special_callee(lowering, symbol, near)) return special;
  return lowering.append(Op::Address, lowering.target.pointer, {}, SymbolRef{symbol}.imm());
}

NodeId bare_symbol(Lowering& lowering, SymbolId symbol, i32 offset) {
  return lowering.make(Op::Address, lowering.target.pointer, {}, SymbolRef{symbol, offset}.imm());
}

NodeId bare_symbol_in(const Lowering& lowering, NodeId node) {
  const AddressHooks::Facts& facts = lowering.target.lowering->addresses.facts;
  const Node& outer = lowering[node];
  const bool is_based =
      outer.op >= Op::FirstTarget && outer.count == 2 && lowering[outer.arg[1]].op == facts.global_base;
  const bool is_by_model = std::ranges::count(facts.by_model, outer.op) != 0;
  return outer.op == facts.got || outer.op == facts.absolute || is_by_model || is_based ? outer.arg[0] : node;
}

}  // namespace tessera
