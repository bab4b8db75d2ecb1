#include "lower/abi/async_context.h"

#include <algorithm>

#include "lower/abi/calling_state.h"

namespace tessera {

NodeId keep_async_context(Lowering& lowering, const Graph& source) {
  const auto asks = [&](NodeId id) {
    return source[id].op == Op::Intrinsic &&
           lowering.module[source[source.args(id)[0]].symbol().id].name == kAsyncContextIntrinsic;
  };
  if (std::ranges::none_of(source.schedule, asks)) return {};
  const u32 bytes = lowering.target.pointer.store_bytes();
  const NodeId cell = lowering.temporary(bytes, bytes);
  lowering.store(lowering.calling.async_context, cell, Access::aligned(bytes));
  return cell;
}

}  // namespace tessera
