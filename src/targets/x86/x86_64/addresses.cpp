// The addresses of distant symbols, and of thread-local variables under each TLS model.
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

// The routine keeps every general register but its result. Some C libraries' do not keep the vector ones.
NodeId ask_descriptor(Lowering& lowering, NodeId symbol) {
  Parcel result{.type = kI64, .reg = reg::rax};
  append_call(lowering, lowering.unary(op::descriptor, symbol), {}, {&result, 1},
              unit(reg::rax) | (plain_convention(lowering).clobbered & -unit(reg::xmm0)));
  return lowering.binary(Op::Add, lowering.make(op::thread_pointer, kI64, {}), result.value);
}

bool is_large_model(const Lowering& lowering) { return lowering.info.options.code_model == CodeModel::Large; }
bool is_fixed(const Lowering& lowering) { return lowering.info.options.relocation == Relocation::Static; }

constexpr Op kByModel[] = {op::distant, op::distant_near};

constexpr AddressHooks::Facts address_facts() {
  AddressHooks::Facts facts = kCommonAddressFacts;
  facts.by_model = kByModel;
  return facts;
}

class Addresses final : public X86Addresses {
 public:
  Addresses() : X86Addresses(address_facts()) {}

  NodeId near_address(Lowering& lowering, NodeId symbol) const override;
  NodeId far_address(Lowering& lowering, SymbolId symbol) const override;
  NodeId special_callee(Lowering& lowering, SymbolId symbol, bool is_near) const override;
  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const override;
};

}  // namespace

NodeId Addresses::near_address(Lowering& lowering, NodeId symbol) const {
  const Module& module = lowering.module;
  const SymbolId id = lowering[symbol].symbol().id;
  if (!is_large_model(lowering) && !(module.is_global(id) && is_large_data(module, lowering.info.options, module[id])))
    return AddressHooks::near_address(lowering, symbol);
  return lowering.unary(is_fixed(lowering) ? op::distant : op::distant_near, symbol);
}

NodeId Addresses::far_address(Lowering& lowering, SymbolId symbol) const {
  if (!is_large_model(lowering)) return AddressHooks::far_address(lowering, symbol);
  const NodeId bare = bare_symbol(lowering, symbol);
  if (is_fixed(lowering)) return lowering.unary(op::distant, bare);
  return lowering.binary(op::distant_got, bare,
                         bare_symbol(lowering, library_symbol(lowering, "_GLOBAL_OFFSET_TABLE_")));
}

NodeId Addresses::special_callee(Lowering& lowering, SymbolId symbol, bool /*is_near*/) const {
  return is_large_model(lowering) ? lower_address(lowering, {symbol}) : NodeId();
}

NodeId Addresses::thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const {
  if (lowering.info.options.tls_descriptors && model < TlsModel::InitialExec) return ask_descriptor(lowering, symbol);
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
