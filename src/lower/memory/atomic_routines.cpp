#include "lower/memory/atomic_routines.h"

#include "lower/build/runtime.h"

namespace tessera {
namespace {

// Empty if the libraries have none.
std::string_view update_name(Op op) {
  switch (op) {
    case Op::AtomicAdd: return "add";
    case Op::AtomicSub: return "sub";
    case Op::AtomicAnd: return "and";
    case Op::AtomicOr: return "or";
    case Op::AtomicXor: return "xor";
    default: return {};
  }
}

std::optional<NodeId> call_libatomic(Lowering& lowering, Op op, Type type, Nodes operands, Access access) {
  const std::string size = std::to_string(type.store_bytes());
  const NodeId value = operands[0], address = operands.back();
  const NodeId order = lowering.constant(kI32, c_order(access.ordering));
  switch (op) {
    case Op::Load: return call_runtime(lowering, {"__atomic_load_", size}, type, {address, order});
    case Op::Store: return call_runtime(lowering, {"__atomic_store_", size}, kVoid, {address, value, order});
    case Op::AtomicXchg: return call_runtime(lowering, {"__atomic_exchange_", size}, type, {address, value, order});
    case Op::CmpXchg: {
      const Access in_cell = Access::aligned(type.store_bytes());
      const NodeId cell = lowering.temporary(type.store_bytes(), in_cell.align());
      lowering.store(value, cell, in_cell);
      const NodeId on_failure = lowering.constant(kI32, c_order(without_release(access.ordering)));
      call_runtime(lowering, {"__atomic_compare_exchange_", size}, kVoid,
                   {address, cell, operands[1], order, on_failure});
      return lowering.load(type, cell, in_cell);
    }
    default:
      if (update_name(op).empty()) return std::nullopt;
      return call_runtime(lowering, {"__atomic_fetch_", update_name(op), "_", size}, type, {address, value, order});
  }
}

// These are free of locks, so a plain access of a word goes with them. An exchange orders only what follows it.
std::optional<NodeId> call_sync(Lowering& lowering, Op op, Type type, Nodes operands, Access access) {
  constexpr bool kIsSigned = true;  // as libgcc declares their narrow arguments
  const std::string size = std::to_string(type.store_bytes());
  const NodeId value = operands[0], address = operands.back();
  const bool is_word = type.bits() <= lowering.target.pointer.bits();
  const auto fence_if = [&](bool is_needed) {
    if (is_needed) call_runtime(lowering, {"__sync_synchronize"}, kVoid, {});
  };
  const auto exchange = [&](NodeId expected, NodeId desired) {
    return call_runtime(lowering, {"__sync_val_compare_and_swap_", size}, type, {address, expected, desired},
                        kIsSigned);
  };
  Access plain = Access::aligned(type.store_bytes());
  plain.is_volatile = true;
  if (op == Op::CmpXchg) return exchange(value, operands[1]);
  if (op == Op::Load) {
    if (!is_word) return exchange(lowering.constant(type, 0), lowering.constant(type, 0));
    const NodeId old = lowering.load(type, address, plain);
    fence_if(access.ordering > Ordering::Monotonic);
    return old;
  }
  if (op == Op::Store || op == Op::AtomicXchg) {
    NodeId old;
    fence_if(access.ordering > Ordering::Monotonic);
    if (op == Op::Store && is_word)
      lowering.store(value, address, plain);
    else
      old = call_runtime(lowering, {"__sync_lock_test_and_set_", size}, type, {address, value}, kIsSigned);
    fence_if(access.ordering == Ordering::SeqCst);
    return old;
  }
  if (update_name(op).empty()) return std::nullopt;
  return call_runtime(lowering, {"__sync_fetch_and_", update_name(op), "_", size}, type, {address, value}, kIsSigned);
}

}  // namespace

int c_order(Ordering ordering) {
  switch (ordering) {
    case Ordering::Acquire: return 2;
    case Ordering::Release: return 3;
    case Ordering::AcqRel: return 4;
    case Ordering::SeqCst: return 5;
    default: return 0;
  }
}

Ordering without_release(Ordering ordering) {
  return ordering == Ordering::Release  ? Ordering::Monotonic
         : ordering == Ordering::AcqRel ? Ordering::Acquire
                                        : ordering;
}

std::optional<NodeId> call_atomic_routine(Lowering& lowering, Op op, Type type, Nodes operands, Access access) {
  return (lowering.info.policy.cpu.has_sync_routines ? call_sync : call_libatomic)(lowering, op, type, operands,
                                                                                   access);
}

}  // namespace tessera
