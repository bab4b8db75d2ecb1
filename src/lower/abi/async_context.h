// llvm.swift.async.context.addr: a slot in which one of Swift's asynchronous functions keeps its context.
#pragma once

#include "lower/build/builder.h"

namespace tessera {

inline constexpr std::string_view kAsyncContextIntrinsic = "llvm.swift.async.context.addr";

// On entry: stores CallingState::async_context in a new slot, and gives its address. None if nothing asks for it.
NodeId keep_async_context(Lowering& lowering, const Graph& source);

}  // namespace tessera
