// With the feature outline-atomics, the runtime library chooses between LSE and a loop by the CPU that it runs on.
#include "lower/build/runtime.h"
#include "targets/aarch64/lowering_hooks.h"

namespace tessera::aarch64 {
namespace {

std::string_view order_name(Ordering ordering) {
  if (ordering < Ordering::Acquire) return "_relax";
  return ordering == Ordering::Acquire ? "_acq" : ordering == Ordering::Release ? "_rel" : "_acq_rel";
}

}  // namespace

NodeId Aapcs::call_for_atomic(Lowering& lowering, Op op, Nodes operands, Access access) const {
  if ((lowering.info.features & (feature::outline_atomics | feature::lse)) != feature::outline_atomics) return {};
  const NodeId value = operands[0], address = operands.back();
  const Type type = lowering.type_of(value);
  const auto call = [&](std::string_view name, std::initializer_list<NodeId> args) {
    return call_runtime(lowering, {"__aarch64_", name, std::to_string(type.store_bytes()), order_name(access.ordering)},
                        type, args);
  };
  switch (op) {
    case Op::CmpXchg: return call("cas", {value, operands[1], address});
    case Op::AtomicXchg: return call("swp", {value, address});
    case Op::AtomicAdd: return call("ldadd", {value, address});
    case Op::AtomicSub: return call("ldadd", {lowering.binary(Op::Sub, lowering.constant(type, 0), value), address});
    case Op::AtomicAnd: return call("ldclr", {lowering.binary(Op::Xor, value, -1), address});
    case Op::AtomicOr: return call("ldset", {value, address});
    case Op::AtomicXor: return call("ldeor", {value, address});
    default: return {};
  }
}

}  // namespace tessera::aarch64
