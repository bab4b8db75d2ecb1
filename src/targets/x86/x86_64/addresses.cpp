// The addresses of thread-local variables under each TLS model.
#include "lower/abi/addresses.h"

#include "lower/abi/calling_state.h"
#include "targets/x86/x86_64/abis.h"

namespace tessera::x86 {
namespace {

NodeId ask_for_tls(Lowering& lowering, Op how, NodeId symbol) {
  Parcel result{.type = kI64, .reg = reg::rax};
  const NodeId resolver = bare_symbol(lowering, library_symbol(lowering, "__tls_get_addr"));
  append_call(lowering, lowering.make(how, kI64, {symbol, resolver}), {}, {&result, 1},
              plain_convention(lowering).clobbered);
  return result.value;
}

class Addresses final : public X86Addresses {
 public:
  Addresses() : X86Addresses(kCommonAddressFacts) {}

  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const override;
};

}  // namespace

NodeId Addresses::thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const {
  switch (model) {
    case TlsModel::LocalExec: return lowering.make(op::local_exec, kI64, {symbol});
    case TlsModel::InitialExec: {
      const NodeId distance = lowering.make(op::initial_exec, kI64, {symbol});
      return lowering.binary(Op::Add, lowering.make(op::thread_pointer, kI64, {}), distance);
    }
    case TlsModel::LocalDynamic:
      return lowering.make(
          op::in_tls_block, kI64,
          {thread_block(lowering, [&] { return ask_for_tls(lowering, op::local_dynamic, symbol); }), symbol});
    default: return ask_for_tls(lowering, op::general_dynamic, symbol);
  }
}

const AddressHooks& system_v_addresses() {
  static const Addresses hooks;
  return hooks;
}

}  // namespace tessera::x86
