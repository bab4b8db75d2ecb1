// The addresses of globals in static code, of far callees, and of thread-local variables under each TLS model.
#include "lower/abi/addresses.h"
#include "targets/arm/lowering_hooks.h"

namespace tessera::arm {
namespace {

class Addresses final : public AddressHooks {
 public:
  Addresses() : AddressHooks({.got = op::got, .thread_pointer = op::thread_pointer, .absolute = op::absolute}) {}

  NodeId near_address(Lowering& lowering, NodeId symbol) const override;
  NodeId far_address(Lowering& lowering, SymbolId symbol) const override;
  NodeId special_callee(Lowering& lowering, SymbolId symbol, bool is_near) const override;
  NodeId thread_pointer(Lowering& lowering) const override;
  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const override;
};

}  // namespace

// Without a literal, the instructions themselves must hold the addend.
NodeId Addresses::near_address(Lowering& lowering, NodeId symbol) const {
  const SymbolRef place = lowering[symbol].symbol();
  if (!has(lowering, feature::execute_only) || fits_unsigned(place.offset, 8))
    return AddressHooks::near_address(lowering, symbol);
  return lowering.offset(lowering.unary(op::absolute, bare_symbol(lowering, place.id)), place.offset);
}

// Firmware has no global offset table, and a static linker needs none.
NodeId Addresses::far_address(Lowering& lowering, SymbolId symbol) const {
  const CodeOptions& options = lowering.info.options;
  return lowering.unary(options.relocation == Relocation::Static && !options.for_jit ? op::absolute : op::got,
                        bare_symbol(lowering, symbol));
}

NodeId Addresses::special_callee(Lowering& lowering, SymbolId symbol, bool /*is_near*/) const {
  return has(lowering, feature::long_calls) ? lower_address(lowering, {symbol}) : NodeId();
}

// Cortex-M has no register for it, and another core's system need not use that.
NodeId Addresses::thread_pointer(Lowering& lowering) const {
  if (has(lowering, feature::thread_register | feature::wide_set) && !has(lowering, feature::mclass))
    return lowering.make(op::thread_pointer, kI32, {});
  return call_by_convention(lowering, "__aeabi_read_tp", CallingConv::Aapcs, kI32, {});
}

NodeId Addresses::thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const {
  if (model == TlsModel::LocalExec || model == TlsModel::InitialExec) {
    const NodeId base = thread_pointer(lowering);
    return lowering.binary(Op::Add, base,
                           lowering.unary(model == TlsModel::LocalExec ? op::local_exec : op::initial_exec, symbol));
  }
  const auto ask = [&](Op entry) {
    const NodeId index = lowering.unary(entry, symbol);
    return call_library(lowering, "__tls_get_addr", kI32, {&index, 1});
  };
  if (model != TlsModel::LocalDynamic) return ask(op::variable_index);
  const NodeId block = thread_block(lowering, [&] { return ask(op::module_index); });
  return lowering.binary(Op::Add, block, lowering.unary(op::within_module, symbol));
}

const AddressHooks& address_hooks() {
  static const Addresses hooks;
  return hooks;
}

}  // namespace tessera::arm
