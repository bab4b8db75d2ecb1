// The addresses of thread-local variables under each TLS model, and which globals code can name.
#include "lower/abi/addresses.h"

#include <algorithm>
#include <cctype>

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

constexpr Op kByModel[] = {op::distant, op::nearby, op::nearby_got};

class Addresses final : public AddressHooks {
 public:
  Addresses() : AddressHooks({.got = op::got, .thread_pointer = op::thread_pointer, .by_model = kByModel}) {}

  bool can_address(const Module& module, const Global& global) const override;
  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel model) const override;
  NodeId near_address(Lowering& lowering, NodeId symbol) const override;
  NodeId far_address(Lowering& lowering, SymbolId symbol) const override;
  NodeId load_from_thread(Lowering& lowering, std::string_view reg, NodeId offset, Access access) const override;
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

// The ABI has the large code model only for code at a fixed address.
NodeId Addresses::near_address(Lowering& lowering, NodeId symbol) const {
  const CodeOptions& options = lowering.info.options;
  if (options.code_model == CodeModel::Tiny) return lowering.unary(op::nearby, symbol);
  const bool is_distant = options.code_model == CodeModel::Large && options.relocation == Relocation::Static;
  return is_distant ? lowering.unary(op::distant, symbol) : symbol;
}

NodeId Addresses::far_address(Lowering& lowering, SymbolId symbol) const {
  const bool is_tiny = lowering.info.options.code_model == CodeModel::Tiny;
  return lowering.unary(is_tiny ? op::nearby_got : op::got, bare_symbol(lowering, symbol));
}

NodeId Addresses::load_from_thread(Lowering& lowering, std::string_view reg, NodeId offset, Access access) const {
  static constexpr std::pair<std::string_view, Op> kBases[] = {
      {"sp_el0", op::sp_el0},       {"tpidr_el0", op::thread_pointer}, {"tpidrro_el0", op::tpidrro_el0},
      {"tpidr_el1", op::tpidr_el1}, {"tpidr_el2", op::tpidr_el2},      {"tpidr_el3", op::tpidr_el3}};
  const auto is_same = [](char a, char b) { return std::tolower(static_cast<u8>(a)) == b; };
  for (const auto& [name, base] : kBases)
    if (std::ranges::equal(reg, name, is_same))
      return lowering.load(kI64, lowering.binary(Op::Add, lowering.make(base, kI64, {}), offset), access);
  return AddressHooks::load_from_thread(lowering, reg, offset, access);
}

const AddressHooks& address_hooks() {
  static const Addresses hooks;
  return hooks;
}

}  // namespace tessera::aarch64
