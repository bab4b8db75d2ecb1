// The addresses of thread-local variables under each TLS model, and which globals code can name.
#include "lower/abi/addresses.h"

#include "lower/abi/calling_state.h"
#include "targets/s390x/description.h"
#include "targets/s390x/lowering_hooks.h"

namespace tessera::s390x {
namespace {

// The ABI puts every symbol at an even address, unless it states a lesser alignment.
bool is_even(const Module& module, const Global& global) {
  if (global.kind != Global::Kind::Alias) return global.kind != Global::Kind::Variable || global.align != 1;
  if (!global.target || module[global.target].kind == Global::Kind::Alias) return false;
  return global.target_offset % 2 == 0 && is_even(module, module[global.target]);
}

NodeId ask_for_offset(Lowering& lowering, Op how, Op entry, NodeId symbol) {
  const NodeId table = bare_symbol(lowering, library_symbol(lowering, "_GLOBAL_OFFSET_TABLE_"));
  const NodeId resolver = bare_symbol(lowering, library_symbol(lowering, "__tls_get_offset"));
  const Parcel arguments[] = {{.type = kI64, .reg = reg::r2, .value = lowering.make(entry, kI64, {symbol})},
                              {.type = kI64, .reg = reg::r12, .value = lowering.make(op::got_address, kI64, {table})}};
  Parcel result{.type = kI64, .reg = reg::r2};
  append_call(lowering, lowering.make(how, kI64, {symbol, resolver}), arguments, {&result, 1},
              plain_convention(lowering).clobbered);
  return result.value;
}

NodeId offset_from_thread(Lowering& lowering, NodeId symbol, TlsModel model) {
  switch (model) {
    case TlsModel::LocalExec: return lowering.make(op::local_exec, kI64, {symbol});
    case TlsModel::InitialExec: return lowering.make(op::initial_exec, kI64, {symbol});
    case TlsModel::LocalDynamic: {
      const NodeId block =
          thread_block(lowering, [&] { return ask_for_offset(lowering, op::local_dynamic, op::module_entry, symbol); });
      return lowering.binary(Op::Add, block, lowering.make(op::in_tls_block, kI64, {symbol}));
    }
    default: return ask_for_offset(lowering, op::general_dynamic, op::variable_entry, symbol);
  }
}

class Addresses final : public AddressHooks {
 public:
  Addresses() : AddressHooks({.got = op::got, .thread_pointer = op::thread_pointer}) {}

  bool can_address(const Module& module, const Global& global) const override;
  NodeId near_address(Lowering& lowering, NodeId symbol) const override;
  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const override;
};

}  // namespace

// Relative addresses count in halfwords.
bool Addresses::can_address(const Module& module, const Global& global) const { return is_even(module, global); }

// The larger code models keep only code and the global offset table within the 4 GiB that an instruction reaches.
NodeId Addresses::near_address(Lowering& lowering, NodeId symbol) const {
  const auto [id, offset] = lowering[symbol].symbol();
  const bool is_data = lowering.module.is_global(id) && lowering.module[id].kind != Global::Kind::Label;
  if (!is_data || lowering.info.options.code_model < CodeModel::Medium) return symbol;
  return lowering.offset(far_address(lowering, id), offset);
}

NodeId Addresses::thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const {
  const NodeId offset = offset_from_thread(lowering, symbol, model);
  return lowering.binary(Op::Add, offset, lowering.make(op::thread_pointer, kI64, {}));
}

const AddressHooks& address_hooks() {
  static const Addresses hooks;
  return hooks;
}

}  // namespace tessera::s390x
