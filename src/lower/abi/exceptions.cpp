// Calls that may unwind to a landing pad, and going on from one.
#include <algorithm>

#include "lower/abi/call_lowering.h"
#include "support/error.h"

namespace tessera {
namespace {

constexpr float kUnwindingWeight = 1e-6F;

// Those for setjmp and for Microsoft's runtime read tables that Tessera writes on no target.
void check_personality(const Lowering& lowering) {
  const SymbolId personality = lowering.info.global.personality;
  if (!personality && lowering.info.global.has_null_personality) return;
  if (!personality) fail("an invoke needs a personality routine");
  const std::string& name = lowering.module[personality].name;
  if (name.ends_with("_sj0") || name.starts_with("__C") ||
      name.ends_with(lowering.target.lowering->facts.foreign_personalities))
    unsupported("the personality routine {} is not supported", name);
}

}  // namespace

// The exception's registers are results too. A result that comes in one of them is a part of the same value.
// `stack_pointer`, unless it is none, is put back before the landing pad.
void CallLowering::append_invoke(NodeId callee, Invoke& invoke, NodeId stack_pointer) {
  check_personality(lowering_);
  const Type word = lowering_.target.pointer;
  const std::array<Reg, 2> registers = lowering_.target.lowering->facts.exception_registers;
  Vec<Parcel> parcels(lowering_.arena, {{.type = word, .reg = registers[0]}, {.type = word, .reg = registers[1]}});
  for (const Parcel& parcel : result_.parcels)
    if (std::ranges::count(registers, parcel.reg) == 0) parcels.push_back(parcel);
  append_call(lowering_, callee, placer_.parcels, parcels,
              clobbers() | lowering_.target[registers[0]].units | lowering_.target[registers[1]].units);
  lowering_.info.sites.back().landing_pad = invoke.pad;
  const std::span<Edge> exits = lowering_.arena.array<Edge>(2);
  for (Edge& exit : exits) exit.to = lowering_.new_block();
  invoke.unwinding = exits[1].to;
  exits[0].weight = 1;
  exits[1].weight = kUnwindingWeight;
  lowering_.terminate(Op::Continue, {}, exits);
  const auto receive = [&](const Parcel& parcel) {
    return lowering_.append(Op::Received, parcel.type, {&parcel.value, 1});
  };
  lowering_.enter(exits[1].to);
  invoke.exception = {receive(parcels[0]), receive(parcels[1])};
  if (stack_pointer) set_stack_pointer(lowering_, stack_pointer);
  lowering_.enter(exits[0].to);
  for (Parcel& parcel : parcels)
    if (parcel.reg != Reg::None) parcel.value = receive(parcel);
  for (Parcel& parcel : result_.parcels)
    if (parcel.reg != Reg::None)
      parcel.value =
          lowering_.convert(Op::Trunc, parcel.type, std::ranges::find(parcels, parcel.reg, &Parcel::reg)->value);
}

void lower_resume(Lowering& lowering, NodeId exception) {
  const SymbolId personality = lowering.info.global.personality;
  const std::optional<CleanupEnd>& end = lowering.target.lowering->facts.cleanup_end;
  if (end && personality && lowering.module[personality].name == end->personality) {
    call_library(lowering, end->routine, kVoid, {});
  } else {
    const NodeId pointer = lowering.type_of(exception).is_composite() ? member_of(lowering, exception, 0) : exception;
    call_library(lowering, "_Unwind_Resume", kVoid, {&pointer, 1});
  }
  lowering.terminate(Op::Unreachable, {}, {});
}

}  // namespace tessera
