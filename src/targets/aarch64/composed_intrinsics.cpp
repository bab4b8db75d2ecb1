// The intrinsics that no one instruction stands for: see lower/intrinsic/composed.h. Clang called those across lanes
// until version 21.
#include <fmt/core.h>

#include "lower/intrinsic/composed.h"
#include "lower/intrinsic/instructions.h"
#include "lower/vector/vector.h"
#include "targets/aarch64/lowering_hooks.h"

namespace tessera::aarch64 {
namespace {

using intrinsics::Composed;
using intrinsics::operation_row;
using intrinsics::require;

// The type of what is accessed is an attribute of the address, which comes last.
NodeId access_exclusively(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const Type type = lowering.lowered_type(call.params.back().pointee);
  require(call, type.is_integer() && !type.is_vector());
  const std::string_view stem = call.name.substr(0, call.name.find('.', lowering.target.intrinsic_prefix.size()));
  return use_named_instruction(lowering, fmt::format("{}.sized.{}", stem, type.bits()), {&call.type, 1}, call.args)[0];
}

// As in llc's code, a narrow result has zeros above it, whatever its sign.
NodeId across_lanes(Lowering& lowering, const IntrinsicCall& call, int op) {
  const NodeId result = vectors::reduce_in_any_order(lowering, static_cast<Op>(op), call.args[0], 0);
  return lowering.resize(Op::ZExt, call.type, result);
}

NodeId upper_halves_of(Lowering& lowering, const IntrinsicCall& call, int op) {
  const Type wide = lowering.type_of(call.args[0]);
  require(call, wide == call.type.with_element(Type::integer(2 * call.type.bits())));
  const NodeId whole = lowering.make(static_cast<Op>(op), wide, call.args);
  return lowering.convert(Op::Trunc, call.type, lowering.binary(Op::LShr, whole, call.type.bits()));
}

NodeId old_thread_pointer(Lowering& lowering, const IntrinsicCall& /*call*/, int /*detail*/) {
  return lowering.target.lowering->addresses.thread_pointer(lowering);
}

constexpr Composed kComposed[] = {
    {"ldxr ldaxr", "ip", access_exclusively},
    {"stxr stlxr", "iip", access_exclusively},
    {"neon.saddv neon.uaddv", "iI", across_lanes, static_cast<int>(Op::Add)},
    {"neon.smaxv", "iI", across_lanes, static_cast<int>(Op::SMax)},
    {"neon.umaxv", "iI", across_lanes, static_cast<int>(Op::UMax)},
    {"neon.sminv", "iI", across_lanes, static_cast<int>(Op::SMin)},
    {"neon.uminv", "iI", across_lanes, static_cast<int>(Op::UMin)},
    {"neon.addhn", "IIS", upper_halves_of, static_cast<int>(Op::Add)},
    {"neon.subhn", "IIS", upper_halves_of, static_cast<int>(Op::Sub)},
    operation_row("neon.frintn", "FT", Op::RoundEven),
    operation_row("neon.frintn", "fT", Op::RoundEven),
    operation_row("neon.rbit", "IT", Op::BitReverse),
    operation_row("rbit", "iT", Op::BitReverse),
    {"thread.pointer", "p", old_thread_pointer},
};

}  // namespace

std::optional<NodeId> compose_intrinsic(Lowering& lowering, const IntrinsicCall& call) {
  return intrinsics::compose(lowering, call, kComposed);
}

}  // namespace tessera::aarch64
