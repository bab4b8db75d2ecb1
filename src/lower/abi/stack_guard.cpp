// The stack protector. Policy::guard says where its value is, and the frame puts its copy just above the arrays.
#include "lower/abi/addresses.h"
#include "lower/abi/calling_state.h"
#include "lower/abi/calls.h"
#include "lower/hooks.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr float kSmashedWeight = 1e-6F;

Access guard_access(const Lowering& lowering) {
  Access access = Access::aligned(lowering.target.pointer.store_bytes());
  access.is_volatile = true;
  return access;
}

}  // namespace

NodeId AddressHooks::load_from_thread(Lowering& lowering, std::string_view reg, NodeId offset, Access access) const {
  if (!reg.empty()) unsupported("a stack guard that is reached through {} is not supported", reg);
  return lowering.load(lowering.target.pointer, lowering.binary(Op::Add, thread_pointer(lowering), offset), access);
}

NodeId load_stack_guard(Lowering& lowering) {
  const FunctionInfo& info = lowering.info;
  const AddressHooks& hooks = lowering.target.lowering->addresses;
  const GuardPlace& guard = info.policy.guard;
  if (info.options.system.has(System::kGuardOfItsOwn)) unsupported("this system's stack protector is not supported");
  if (!guard.in_thread) {
    const NodeId variable = lower_address(lowering, {library_symbol(lowering, guard.symbol)});
    return lowering.load(lowering.target.pointer, variable, guard_access(lowering));
  }
  NodeId offset = lowering.constant(lowering.target.pointer, guard.offset);
  if (!guard.symbol.empty()) {
    const SymbolId symbol = library_symbol(lowering, guard.symbol);
    offset = info.options.relocation == Relocation::Static ? hooks.near_address(lowering, bare_symbol(lowering, symbol))
                                                           : lower_address(lowering, {symbol});
  }
  return hooks.load_from_thread(lowering, guard.reg, offset, guard_access(lowering));
}

void store_stack_guard(Lowering& lowering) {
  const u32 bytes = lowering.target.pointer.store_bytes();
  lowering.calling.frame.stack_guard = lowering.info.slots.add({.align = bytes, .size = bytes});
  const NodeId copy = lowering.slot_address(lowering.calling.frame.stack_guard);
  lowering.store(load_stack_guard(lowering), copy, guard_access(lowering));
}

void check_stack_guard(Lowering& lowering) {
  if (!lowering.calling.frame.stack_guard) return;
  const NodeId expected = load_stack_guard(lowering);
  const NodeId found = lowering.load(lowering.target.pointer, lowering.slot_address(lowering.calling.frame.stack_guard),
                                     guard_access(lowering));
  const BlockId smashed = lowering.new_block();
  const BlockId intact = lowering.new_block();
  lowering.branch(lowering.compare(Op::Ne, expected, found), {smashed}, {intact}, kSmashedWeight);
  lowering.enter(smashed);
  call_library(lowering, "__stack_chk_fail", kVoid, {});
  lowering.append(Op::Unreachable, kVoid, {});
  lowering.resume(intact);
}

}  // namespace tessera
