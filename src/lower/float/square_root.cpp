// The library's square root differs from the instruction only in setting errno, for a negative number.
#include "lower/float/square_root.h"

namespace tessera {

NodeId square_root_in_line(Lowering& lowering, const CallOperands& call) {
  constexpr float kUsually = 0.999F;
  if (call.args.size() != 1 || !lowering.type_of(call.args[0]).is_float()) return {};
  const FunctionInfo& info = lowering.info;
  if (!info.optimise || info.opt_size || info.global.attrs->strict_fp || call.invoke != nullptr) return {};
  const Type type = lowering.type_of(call.args[0]), signature[] = {type, type};
  if ((type != kF32 && type != kF64) || !lowering.supports(Op::Sqrt, type) ||
      !calls_library(lowering, call, type == kF32 ? "sqrtf" : "sqrt", signature))
    return {};
  const BlockId quick = lowering.new_block(), slow = lowering.new_block(), done = lowering.new_block({type});
  lowering.branch(lowering.compare(Op::FOlt, call.args[0], 0), {slow}, {quick}, 1 - kUsually);
  lowering.enter(quick);
  lowering.jump({done, {lowering.unary(Op::Sqrt, call.args[0])}});
  lowering.enter(slow);
  lowering.jump({done, {lower_call(lowering, call).value}});
  lowering.resume(done);
  return lowering.parameter(done, 0);
}

}  // namespace tessera
