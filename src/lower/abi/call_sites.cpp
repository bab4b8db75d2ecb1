// The nodes that pass values in fixed registers, each with its CallSite.
#include "lower/abi/calling_state.h"

namespace tessera {

NodeId append_site(Lowering& lowering, Op op, NodeId callee, std::span<const Parcel> parcels, CallSite site) {
  auto* operands = lowering.arena.uninitialised<NodeId>(parcels.size() + 1);
  auto* uses = lowering.arena.uninitialised<Reg>(parcels.size());
  const size_t first = callee ? 1 : 0;
  size_t count = 0;
  operands[0] = callee;
  for (const Parcel& parcel : parcels) {
    if (parcel.reg == Reg::None) continue;
    operands[first + count] = parcel.value;
    uses[count++] = parcel.reg;
  }
  site.uses = {uses, count};
  lowering.info.sites.push_back(site);
  return lowering.append(op, kVoid, Nodes(operands, first + count), lowering.info.sites.size() - 1);
}

void append_call(Lowering& lowering, NodeId callee, std::span<const Parcel> arguments, std::span<Parcel> results,
                 UnitMask clobbers) {
  auto* defs = lowering.arena.uninitialised<Reg>(results.size());
  size_t count = 0;
  for (const Parcel& parcel : results)
    if (parcel.reg != Reg::None) defs[count++] = parcel.reg;
  lowering.calling.frame.has_calls = true;
  const NodeId call = append_site(lowering, Op::Call, callee, arguments, {{}, {defs, count}, clobbers});
  i64 number = 0;
  for (Parcel& parcel : results)
    if (parcel.reg != Reg::None) parcel.value = lowering.append(Op::Result, parcel.type, {&call, 1}, number++);
}

}  // namespace tessera
