// The addresses of globals under medlow and medany, and of thread-local variables under each model.
#include "lower/abi/addresses.h"

#include "targets/riscv/hooks.h"

namespace tessera::riscv {
namespace {

class Addresses final : public AddressHooks {
 public:
  Addresses() : AddressHooks({.got = op::got, .thread_pointer = op::thread_pointer, .absolute = op::absolute}) {}

  // Under medany a missing weak symbol, which is at zero, may be too far from the code.
  NodeId near_address(Lowering& lowering, NodeId symbol) const override {
    if (lowering.info.options.code_model == CodeModel::Small) return AddressHooks::near_address(lowering, symbol);
    const auto [id, offset] = lowering[symbol].symbol();
    const bool may_be_missing = lowering.module.is_global(id) && lowering.module[id].linkage == Linkage::ExternWeak;
    return may_be_missing ? lowering.offset(far_address(lowering, id), offset) : symbol;
  }

  // The ABI has no sequence of its own for the local-dynamic model.
  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const override {
    if (model == TlsModel::LocalExec) return lowering.unary(op::local_exec, symbol);
    if (model == TlsModel::InitialExec) {
      const NodeId distance = lowering.unary(op::initial_exec, symbol);
      return lowering.binary(Op::Add, distance, thread_pointer(lowering));
    }
    const NodeId pair = lowering.unary(op::general_dynamic, symbol);
    return call_library(lowering, "__tls_get_addr", kI64, {&pair, 1});
  }

  NodeId load_from_thread(Lowering& lowering, std::string_view reg, NodeId offset, Access access) const override {
    return AddressHooks::load_from_thread(lowering, reg == "tp" ? "" : reg, offset, access);
  }
};

}  // namespace

const AddressHooks& address_hooks() {
  static const Addresses hooks;
  return hooks;
}

}  // namespace tessera::riscv
