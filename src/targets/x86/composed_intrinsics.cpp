// The system intrinsics whose instructions need a frame, or give their result in two halves.
#include "targets/x86/composed_intrinsics.h"

#include <string>

#include "lower/abi/calling_state.h"
#include "lower/intrinsic/instructions.h"
#include "targets/x86/lowering_hooks.h"

namespace tessera::TESSERA_MODE {
namespace {

using intrinsics::Composed;

// The halves come first, from edx and eax.
Nodes read_halves(Lowering& lowering, const IntrinsicCall& call, size_t results, Nodes args) {
  constexpr Type kWords[] = {kI32, kI32, kI32};
  return use_named_instruction(lowering, std::string(call.name) + ".halves", {kWords, results}, args);
}

NodeId join_words(Lowering& lowering, Nodes halves) {
  const NodeId high = lowering.binary(Op::Shl, lowering.convert(Op::ZExt, kI64, halves[1]), 32);
  return lowering.binary(Op::Or, lowering.convert(Op::ZExt, kI64, halves[0]), high);
}

NodeId read_numbered(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  return join_words(lowering, read_halves(lowering, call, 2, call.args));
}

// An old call gives the address for the processor's number.
NodeId read_time_and_processor(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  const Nodes words = read_halves(lowering, call, 3, {});
  const NodeId time = join_words(lowering, words);
  if (call.args.empty()) return intrinsics::pair(lowering, call, time, words[2]);
  lowering.store(words[2], call.args[0], {});
  return time;
}

void insist_on_frame(Lowering& lowering) {
  lowering.calling.needs_frame_pointer = true;
  lowering.calling.frame.is_observed = true;
}

// The flags go by way of the stack. As for a call, nothing may lie below it, and the unwinder needs a frame pointer.
NodeId access_flags(Lowering& lowering, const IntrinsicCall& call, int /*detail*/) {
  insist_on_frame(lowering);
  lowering.calling.frame.has_calls = true;
  if (call.args.empty()) return use_named_instruction(lowering, "llvm.x86.flags.read.framed", {&call.type, 1}, {})[0];
  use_named_instruction(lowering, "llvm.x86.flags.write.framed", {}, call.args);
  return {};
}

constexpr Composed kSystem[] = {
    {"xgetbv rdpmc rdpru", "ii", read_numbered},
    {"rdtscp", "s", read_time_and_processor},
    {"rdtscp", "ip", read_time_and_processor},
    {kLongMode ? "flags.read.u64" : "flags.read.u32", "i", access_flags},
    {kLongMode ? "flags.write.u64" : "flags.write.u32", "-i", access_flags},
};

}  // namespace

void set_frame_pointer(Lowering& lowering, NodeId value) {
  insist_on_frame(lowering);
  use_named_instruction(lowering, "llvm.x86.frame.pointer.framed", {}, {&value, 1});
}

std::optional<NodeId> compose_intrinsic(Lowering& lowering, const IntrinsicCall& call) {
  for (const std::span<const Composed> rows : {std::span<const Composed>(kSystem), old_intrinsics(), mmx_intrinsics()})
    if (const std::optional<NodeId> result = intrinsics::compose(lowering, call, rows)) return result;
  return std::nullopt;
}

}  // namespace tessera::TESSERA_MODE
