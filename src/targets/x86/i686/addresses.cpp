// Addresses in 32-bit mode, where position-independent code counts from the global offset table.
#include "lower/abi/addresses.h"

#include "lower/abi/calling_state.h"
#include "targets/x86/i686/hooks.h"

namespace tessera::i686 {
namespace {

bool is_static(const Lowering& lowering) { return lowering.info.options.relocation == Relocation::Static; }

NodeId global_base(Lowering& lowering) {
  NodeId& base = lowering.calling.global_base;
  if (!base)
    base = lowering.unary(op::global_base, bare_symbol(lowering, library_symbol(lowering, "_GLOBAL_OFFSET_TABLE_")));
  return base;
}

NodeId from_base(Lowering& lowering, Op how, NodeId symbol) {
  return lowering.binary(how, symbol, global_base(lowering));
}

NodeId ask_for_tls(Lowering& lowering, Op how, NodeId symbol) {
  const Parcel base{.type = kI32, .reg = reg::rbx, .value = global_base(lowering)};
  Parcel result{.type = kI32, .reg = reg::rax};
  const NodeId resolver = bare_symbol(lowering, library_symbol(lowering, "___tls_get_addr"));
  append_call(lowering, lowering.binary(how, symbol, resolver), {&base, 1}, {&result, 1},
              plain_convention(lowering).clobbered);
  return result.value;
}

constexpr AddressHooks::Facts address_facts() {
  AddressHooks::Facts facts = kCommonAddressFacts;
  facts.global_base = op::global_base;
  facts.reaches_pool_as_global = true;
  return facts;
}

class Addresses final : public X86Addresses {
 public:
  Addresses() : X86Addresses(address_facts()) {}

  bool can_address(const Module& module, const Global& global) const override;
  NodeId near_address(Lowering& lowering, NodeId symbol) const override;
  NodeId far_address(Lowering& lowering, SymbolId symbol) const override;
  NodeId special_callee(Lowering& lowering, SymbolId symbol, bool is_near) const override;
  std::pair<Reg, NodeId> callee_base(Lowering& lowering, NodeId callee) const override;
  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const override;
};

}  // namespace

bool Addresses::can_address(const Module& /*module*/, const Global& global) const {
  return global.kind != Global::Kind::Ifunc;
}

NodeId Addresses::near_address(Lowering& lowering, NodeId symbol) const {
  return is_static(lowering) ? lowering.unary(op::absolute, symbol) : from_base(lowering, op::near, symbol);
}

NodeId Addresses::far_address(Lowering& lowering, SymbolId symbol) const {
  const NodeId bare = bare_symbol(lowering, symbol);
  return is_static(lowering) ? lowering.unary(op::absolute, bare) : from_base(lowering, op::got, bare);
}

NodeId Addresses::special_callee(Lowering& lowering, SymbolId symbol, bool is_near) const {
  if (is_static(lowering) || (is_near && can_address(lowering.module, lowering.module[symbol]))) return {};
  return lowering.unary(op::through_plt, bare_symbol(lowering, symbol));
}

std::pair<Reg, NodeId> Addresses::callee_base(Lowering& lowering, NodeId callee) const {
  return {reg::rbx, lowering[callee].op == op::through_plt ? global_base(lowering) : NodeId()};
}

NodeId Addresses::thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const {
  switch (model) {
    case TlsModel::LocalExec: return lowering.unary(op::local_exec, symbol);
    case TlsModel::InitialExec: {
      const NodeId distance = from_base(lowering, op::initial_exec, symbol);
      return lowering.binary(Op::Add, lowering.make(op::thread_pointer, kI32, {}), distance);
    }
    case TlsModel::LocalDynamic:
      return lowering.binary(op::in_tls_block,
                             thread_block(lowering, [&] { return ask_for_tls(lowering, op::local_dynamic, symbol); }),
                             symbol);
    default: return ask_for_tls(lowering, op::general_dynamic, symbol);
  }
}

const AddressHooks& address_hooks() {
  static const Addresses hooks;
  return hooks;
}

}  // namespace tessera::i686
