// The intrinsics that no one instruction stands for: see lower/intrinsic/composed.h. Most are names that LLVM has
// dropped.
#include "lower/abi/addresses.h"
#include "lower/abi/calling_state.h"
#include "lower/abi/calls.h"
#include "lower/intrinsic/composed.h"
#include "targets/arm/lowering_hooks.h"

namespace tessera::arm {
namespace {

using intrinsics::Composed;
using intrinsics::operation_row;

// The bits after the sign that are the same as it.
NodeId count_sign_copies(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const NodeId value = call.args[0];
  const NodeId signs = lowering.binary(Op::AShr, value, lowering.type_of(value).bits() - 1);
  const NodeId zeros = lowering.unary(Op::Ctlz, lowering.binary(Op::Xor, value, signs));
  return lowering.binary(Op::Sub, lowering.resize(Op::ZExt, call.type, zeros), 1);
}

NodeId old_thread_pointer(Lowering& lowering, const IntrinsicCall& /*call*/, int /*detail*/) {
  return lowering.target.lowering->addresses.thread_pointer(lowering);
}

NodeId call_gnu_profiler(Lowering& lowering, const IntrinsicCall& /*call*/, int /*detail*/) {
  const NodeId depth = lowering.constant(kI32, 0);
  const NodeId caller = lower_intrinsic(lowering, {.name = "llvm.returnaddress", .type = kI32, .args = {&depth, 1}});
  const Parcel pushed{.type = kI32, .reg = reg::r0, .value = caller};
  const NodeId routine = bare_symbol(lowering, library_symbol(lowering, "__gnu_mcount_nc"));
  append_call(lowering, lowering.make(op::after_push, kI32, {routine}), {&pushed, 1}, {},
              plain_convention(lowering).clobbered);
  return {};
}

constexpr Composed kComposed[] = {
    // LLVM 22 has the first two.
    {"gnu.eabi.mcount", "-", call_gnu_profiler},       {"cls cls64", "ii", count_sign_copies},
    {"thread.pointer", "p", old_thread_pointer},       operation_row("rbit", "iT", Op::BitReverse),
    operation_row("neon.vclz", "IT", Op::Ctlz),        operation_row("neon.vcnt", "IT", Op::Ctpop),
    operation_row("neon.vqadds", "ITT", Op::SAddSat),  operation_row("neon.vqaddu", "ITT", Op::UAddSat),
    operation_row("neon.vqsubs", "ITT", Op::SSubSat),  operation_row("neon.vqsubu", "ITT", Op::USubSat),
    operation_row("neon.vrinta", "FT", Op::Round),     operation_row("neon.vrintm", "FT", Op::Floor),
    operation_row("neon.vrintn", "FT", Op::RoundEven), operation_row("neon.vrintn", "fT", Op::RoundEven),
    operation_row("neon.vrintp", "FT", Op::Ceil),      operation_row("neon.vrintx", "FT", Op::Rint),
    operation_row("neon.vrintz", "FT", Op::FTrunc),
};

}  // namespace

std::optional<NodeId> compose_intrinsic(Lowering& lowering, const IntrinsicCall& call) {
  return intrinsics::compose(lowering, call, kComposed);
}

}  // namespace tessera::arm
