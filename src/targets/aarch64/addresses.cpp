// The addresses of thread-local variables under each TLS model, and which globals code can name.
#include "lower/abi/calling_state.h"
#include "targets/aarch64/lowering_hooks.h"

namespace tessera::aarch64 {
namespace {

// A descriptor's routine keeps every register but its result.
NodeId ask_descriptor(Lowering& lowering, NodeId symbol) {
  Parcel result{.type = kI64, .reg = reg::x0};
  append_call(lowering, lowering.make(op::descriptor, kI64, {symbol}), {}, {&result, 1}, units(reg::x0, reg::x1));
  return result.value;
}

class Addresses final : public AddressHooks {
 public:
  Addresses() : AddressHooks({.got = op::got, .thread_pointer = op::thread_pointer}) {}

  bool can_address(const Module& module, const Global& global) const override;
  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const override;
};

}  // namespace

// A missing weak symbol is at zero, which may be too far from the code.
bool Addresses::can_address(const Module& /*module*/, const Global& global) const {
  return global.linkage != Linkage::ExternWeak;
}

// A descriptor serves the local-dynamic model too, as the ABI allows.
NodeId Addresses::thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const {
  if (model == TlsModel::LocalExec) return lowering.make(op::local_exec, kI64, {symbol});
  const NodeId distance = model == TlsModel::InitialExec ? lowering.make(op::initial_exec, kI64, {symbol})
                                                         : ask_descriptor(lowering, symbol);
  return lowering.binary(Op::Add, lowering.make(op::thread_pointer, kI64, {}), distance);
}

const AddressHooks& address_hooks() {
  static const Addresses hooks;
  return hooks;
}

}  // namespace tessera::aarch64
