// The addresses of globals under each relocation model, and of thread-local ones under each TLS model.
#include "lower/calling_state.h"
#include "lower/symbol_reach.h"
#include "machine/policy.h"
#include "support/error.h"
#include "targets/x86/description.h"
#include "targets/x86/lowering_hooks.h"

namespace tessera::x86 {
namespace {

// The small code model leaves this much room around every object, so a smaller offset cannot overflow a relocation.
constexpr i32 kFoldableOffset = 1 << 24;

NodeId plain(Lowering& lowering, SymbolId symbol, i32 offset = 0) {
  return lowering.make(Op::Address, kI64, {}, SymbolRef{symbol, offset}.imm());
}

NodeId ask_for_tls(Lowering& lowering, Op how, NodeId symbol) {
  Piece result{.type = kI64, .reg = reg::rax};
  const NodeId resolver = plain(lowering, library_symbol(lowering, "__tls_get_addr"));
  append_call(lowering, lowering.make(how, kI64, {symbol, resolver}), {}, {&result, 1},
              lowering.target.lowering->convention(CallingConv::C)->clobbered);
  return result.value;
}

NodeId thread_local_address(Lowering& lowering, SymbolId id) {
  const NodeId symbol = plain(lowering, id);
  switch (tls_model(lowering.info, lowering.module[id])) {
    case TlsModel::LocalExec: return lowering.make(op::local_exec, kI64, {symbol});
    case TlsModel::InitialExec:
      return lowering.binary(Op::Add, lowering.make(op::thread_pointer, kI64, {}),
                             lowering.make(op::initial_exec, kI64, {symbol}));
    case TlsModel::LocalDynamic:
      return lowering.make(op::in_tls_block, kI64, {ask_for_tls(lowering, op::local_dynamic, symbol), symbol});
    default: return ask_for_tls(lowering, op::general_dynamic, symbol);
  }
}

}  // namespace

NodeId SystemV::address(Lowering& lowering, SymbolRef symbol) const {
  const FunctionInfo& info = lowering.info;
  bool near = true;
  if (info.module.is_global(symbol.id)) {
    const Global& global = info.module[symbol.id];
    if (global.tls != TlsModel::None) return lowering.offset(thread_local_address(lowering, symbol.id), symbol.offset);
    near = is_near(info, global);
  } else if (info.local(symbol.id).kind == LocalSymbol::Kind::External) {
    near = false;
  }
  if (!near) return lowering.offset(lowering.make(op::got, kI64, {plain(lowering, symbol.id)}), symbol.offset);
  const i32 folded = symbol.offset > -kFoldableOffset && symbol.offset < kFoldableOffset ? symbol.offset : 0;
  NodeId node = plain(lowering, symbol.id, folded);
  if (info.options.relocation == Relocation::Static) node = lowering.make(op::absolute, kI64, {node});
  return lowering.offset(node, symbol.offset - folded);
}

NodeId SystemV::callee(Lowering& lowering, SymbolId symbol) const {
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

NodeId SystemV::plain_address(const Lowering& lowering, NodeId node) const {
  const Op how = lowering[node].op;
  return how == op::got || how == op::absolute ? lowering[node].arg[0] : node;
}

}  // namespace tessera::x86
