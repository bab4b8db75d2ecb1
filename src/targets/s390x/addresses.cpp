// The addresses of globals under each relocation model, and of thread-local ones under each TLS model.
#include "lower/calling_state.h"
#include "lower/symbol_reach.h"
#include "machine/policy.h"
#include "targets/s390x/description.h"
#include "targets/s390x/lowering_hooks.h"

namespace tessera::s390x {
namespace {

constexpr i32 kFoldableOffset = 1 << 24;

NodeId plain(Lowering& lowering, SymbolId symbol, i32 offset = 0) {
  return lowering.make(Op::Address, kI64, {}, SymbolRef{symbol, offset}.imm());
}

// The ABI puts every symbol at an even address, unless it states a lesser alignment.
bool is_even(const Module& module, const Global& global) {
  if (global.kind != Global::Kind::Alias) return global.kind != Global::Kind::Variable || global.align != 1;
  if (!global.target || module[global.target].kind == Global::Kind::Alias) return false;
  return global.target_offset % 2 == 0 && is_even(module, module[global.target]);
}

NodeId ask_for_offset(Lowering& lowering, Op how, Op entry, NodeId symbol) {
  const NodeId table = plain(lowering, library_symbol(lowering, "_GLOBAL_OFFSET_TABLE_"));
  const NodeId resolver = plain(lowering, library_symbol(lowering, "__tls_get_offset"));
  const Piece arguments[] = {{.type = kI64, .reg = reg::r2, .value = lowering.make(entry, kI64, {symbol})},
                             {.type = kI64, .reg = reg::r12, .value = lowering.make(op::got_address, kI64, {table})}};
  Piece result{.type = kI64, .reg = reg::r2};
  append_call(lowering, lowering.make(how, kI64, {symbol, resolver}), arguments, {&result, 1},
              lowering.target.lowering->convention(CallingConv::C)->clobbered);
  return result.value;
}

NodeId offset_from_thread(Lowering& lowering, SymbolId id) {
  const NodeId symbol = plain(lowering, id);
  switch (tls_model(lowering.info, lowering.module[id])) {
    case TlsModel::LocalExec: return lowering.make(op::local_exec, kI64, {symbol});
    case TlsModel::InitialExec: return lowering.make(op::initial_exec, kI64, {symbol});
    case TlsModel::LocalDynamic: {
      const NodeId block = ask_for_offset(lowering, op::local_dynamic, op::module_entry, symbol);
      return lowering.binary(Op::Add, block, lowering.make(op::in_tls_block, kI64, {symbol}));
    }
    default: return ask_for_offset(lowering, op::general_dynamic, op::variable_entry, symbol);
  }
}

}  // namespace

NodeId Elf::address(Lowering& lowering, SymbolRef symbol) const {
  const FunctionInfo& info = lowering.info;
  bool is_direct = true;
  if (info.module.is_global(symbol.id)) {
    const Global& global = info.module[symbol.id];
    if (global.tls != TlsModel::None) {
      const NodeId offset = offset_from_thread(lowering, symbol.id);
      const NodeId start = lowering.binary(Op::Add, offset, lowering.make(op::thread_pointer, kI64, {}));
      return lowering.offset(start, symbol.offset);
    }
    is_direct = is_near(info, global) && is_even(info.module, global);
  } else if (info.local(symbol.id).kind == LocalSymbol::Kind::External) {
    is_direct = false;
  }
  if (!is_direct) return lowering.offset(lowering.make(op::got, kI64, {plain(lowering, symbol.id)}), symbol.offset);
  const i32 folded = symbol.offset > -kFoldableOffset && symbol.offset < kFoldableOffset ? symbol.offset : 0;
  return lowering.offset(plain(lowering, symbol.id, folded), symbol.offset - folded);
}

NodeId Elf::callee(Lowering& lowering, SymbolId symbol) const {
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

NodeId Elf::plain_address(const Lowering& lowering, NodeId node) const {
  return lowering[node].op == op::got ? lowering[node].arg[0] : node;
}

}  // namespace tessera::s390x
