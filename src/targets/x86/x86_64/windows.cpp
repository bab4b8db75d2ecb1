// Lowering for Windows, as MinGW has it: addresses, thread-local storage and the runtime library.
#include <algorithm>

#include "lower/abi/addresses.h"
#include "lower/abi/calling_state.h"
#include "targets/x86/encoder.h"
#include "targets/x86/handlers.h"
#include "targets/x86/x86_64/abis.h"

namespace tessera::x86 {
namespace {

constexpr i64 kTlsBlocks = 0x58;  // in the thread's environment block

NodeId load_word_at(Lowering& lowering, SymbolId word) {
  Access access = Access::aligned(kWord);
  access.invariant = true;
  return lowering.accept({.op = Op::Load,
                          .count = 1,
                          .flags = kIsFloating,
                          .type = kI64,
                          .arg = {bare_symbol(lowering, word)},
                          .imm = access.imm()});
}

class WindowsAddresses final : public X86Addresses {
 public:
  WindowsAddresses() : X86Addresses(kCommonAddressFacts) {}

  bool can_address(const Module& /*module*/, const Global& global) const override {
    return global.dll != DllStorage::Import;
  }

  // A variable may turn out to be in a DLL, and so too far away. The runtime then corrects the stub.
  NodeId far_address(Lowering& lowering, SymbolId symbol) const override {
    FunctionInfo& info = lowering.info;
    if (!info.module.is_global(symbol)) return bare_symbol(lowering, symbol);
    const Global& global = info.module[symbol];
    if (global.dll == DllStorage::Import) {
      const std::string_view name = std::string_view(global.name).substr(global.name.starts_with('\1') ? 1 : 0);
      return load_word_at(lowering, library_symbol(lowering, std::string("__imp_").append(name)));
    }
    constexpr u32 kSearched = 16;
    for (u32 i = info.locals.size(); i-- > 0 && i + kSearched >= info.locals.size();)
      if (info.locals[i].global == symbol) return load_word_at(lowering, SymbolId(info.module.globals.size() + i));
    return load_word_at(lowering, info.add_local({.kind = LocalSymbol::Kind::Stub, .align = kWord, .global = symbol}));
  }

  NodeId special_callee(Lowering& lowering, SymbolId symbol, bool /*is_near*/) const override {
    if (!lowering.module.is_global(symbol)) return {};
    const Global& global = lowering.module[symbol];
    return global.dll == DllStorage::Import || global.linkage == Linkage::ExternWeak ? far_address(lowering, symbol)
                                                                                     : NodeId();
  }

  NodeId thread_local_address(Lowering& lowering, NodeId symbol, TlsModel /*model*/) const override {
    const Access access = Access::aligned(kWord);
    const NodeId blocks =
        lowering.load(kI64, lowering.constant(kI64, kTlsBlocks), {.align_log2 = 3, .address_space = kGsSpace});
    const NodeId index =
        lowering.load(kI32, bare_symbol(lowering, library_symbol(lowering, "_tls_index")), Access::aligned(4));
    const NodeId entry = lowering.binary(Op::Shl, lowering.convert(Op::ZExt, kI64, index), 3);
    return lowering.make(op::in_tls_block, kI64,
                         {lowering.load(kI64, lowering.binary(Op::Add, blocks, entry), access), symbol});
  }
};

LoweringHooks::Facts own_facts() {
  LoweringHooks::Facts facts = long_mode_facts();
  facts.foreign_personalities = "_v0";
  facts.long_bits = 32;
  return facts;
}

class Windows final : public X86Lowering {
 public:
  explicit Windows(const AddressHooks& for_addresses) : X86Lowering(own_facts(), for_addresses, asm_hooks()) {}

  const Convention* convention(CallingConv which, Features features, bool variadic) const override {
    return windows_convention(which, features, variadic);
  }

  // As GCC compiles libgcc: a 128-bit integer goes by its address and comes back in xmm0, and an fp128 comes back in
  // memory.
  NodeId call_routine(Lowering& lowering, std::string_view name, Type result, Nodes args) const override {
    const auto is_wide = [&](NodeId arg) { return lowering.type_of(arg) == kI128; };
    if (result != kI128 && result != kF128 && std::ranges::none_of(args, is_wide)) return {};
    const Type carrier = kI64.with_lanes(2);
    const NodeId cell = result == kF128 ? lowering.temporary(16, 16) : NodeId();
    Vec<NodeId> passed(lowering.arena);
    if (cell) passed.push_back(cell);
    for (const NodeId arg : args) {
      passed.push_back(is_wide(arg) ? lowering.temporary(16, 16) : arg);
      if (is_wide(arg)) lowering.store(arg, passed.back(), Access::aligned(16));
    }
    const NodeId value = call_by_convention(lowering, name, CallingConv::C,
                                            cell              ? kVoid
                                            : result == kI128 ? carrier
                                                              : result,
                                            passed, true);
    return cell ? lowering.load(kF128, cell, Access::aligned(16)) : lowering.convert(Op::Bitcast, result, value);
  }

  // It runs the constructors.
  void enter(Lowering& lowering) const override {
    choose_kept_registers(lowering);
    const Global& function = lowering.info.global;
    if (function.name == "main" && function.linkage == Linkage::External) call_library(lowering, "__main", kVoid, {});
  }

  NodeId frame_pointer_value(Lowering& lowering) const override { return lowering.make(op::frame_pointer, kI64, {}); }
};

}  // namespace

const LoweringHooks& windows_lowering() {
  static const WindowsAddresses addresses;
  static const Windows hooks(addresses);
  return hooks;
}

const SetupHooks& windows_setup() {
  static const X86Setup hooks(
      {.data_layout = "e-m:w-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
       .guard_slots = kGuardSlots,
       .default_probe = "___chkstk_ms",
       .frame_at_entry = true,
       .has_soft_float = true});
  return hooks;
}

}  // namespace tessera::x86
