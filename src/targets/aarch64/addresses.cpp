// The addresses of globals under each relocation model, and of thread-local ones under each TLS model.
#include "lower/calling_state.h"
#include "lower/symbol_reach.h"
#include "machine/policy.h"
#include "targets/aarch64/lowering_hooks.h"

namespace tessera::aarch64 {
namespace {

// A larger offset might take a symbol's page out of a relocation's reach.
constexpr unsigned kFoldableOffsetBits = 24;

NodeId plain(Lowering& lowering, SymbolId symbol, i32 offset = 0) {
  return lowering.make(Op::Address, kI64, {}, SymbolRef{symbol, offset}.imm());
}

// A descriptor's routine keeps every register but its result.
NodeId ask_descriptor(Lowering& lowering, NodeId symbol) {
  Piece result{.type = kI64, .reg = reg::x0};
  append_call(lowering, lowering.make(op::descriptor, kI64, {symbol}), {}, {&result, 1}, units(reg::x0, reg::x1));
  return result.value;
}

// A descriptor serves the local-dynamic model too, as the ABI allows.
NodeId thread_local_address(Lowering& lowering, SymbolId id) {
  const NodeId symbol = plain(lowering, id);
  const TlsModel model = tls_model(lowering.info, lowering.module[id]);
  if (model == TlsModel::LocalExec) return lowering.make(op::local_exec, kI64, {symbol});
  const NodeId distance = model == TlsModel::InitialExec ? lowering.make(op::initial_exec, kI64, {symbol})
                                                         : ask_descriptor(lowering, symbol);
  return lowering.binary(Op::Add, lowering.make(op::thread_pointer, kI64, {}), distance);
}

}  // namespace

NodeId Aapcs::address(Lowering& lowering, SymbolRef symbol) const {
  const FunctionInfo& info = lowering.info;
  bool near = true;
  if (info.module.is_global(symbol.id)) {
    const Global& global = info.module[symbol.id];
    if (global.tls != TlsModel::None) return lowering.offset(thread_local_address(lowering, symbol.id), symbol.offset);
    // A missing weak symbol is at zero, which may be too far from the code.
    near = is_near(info, global) && global.linkage != Linkage::ExternWeak;
  } else if (info.local(symbol.id).kind == LocalSymbol::Kind::External) {
    near = false;
  }
  if (!near) return lowering.offset(lowering.make(op::got, kI64, {plain(lowering, symbol.id)}), symbol.offset);
  const i32 folded = fits_signed(symbol.offset, kFoldableOffsetBits) ? symbol.offset : 0;
  return lowering.offset(plain(lowering, symbol.id, folded), symbol.offset - folded);
}

NodeId Aapcs::callee(Lowering& lowering, SymbolId symbol) const {
  const FunctionInfo& info = lowering.info;
  bool through_got = info.policy->library_through_got;
  if (info.module.is_global(symbol)) {
    const Global& global = info.module[symbol];
    if (global.tls != TlsModel::None) return address(lowering, {symbol});
    through_got = global.attrs != nullptr && global.attrs->non_lazy_bind && !is_near(info, global);
  }
  if (through_got) return lowering.make(op::got, kI64, {plain(lowering, symbol)});
  return lowering.append(Op::Address, kI64, {}, SymbolRef{symbol}.imm());
}

NodeId Aapcs::plain_address(const Lowering& lowering, NodeId node) const {
  return lowering[node].op == op::got ? lowering[node].arg[0] : node;
}

}  // namespace tessera::aarch64
