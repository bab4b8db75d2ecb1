// The addresses of globals and of local symbols, under each relocation model.
#pragma once

#include "lower/abi/calling_state.h"
#include "lower/build/builder.h"

namespace tessera {

// Whether a relocation may carry the offset. The low bit of a Thumb function's address is set after any is added.
bool may_have_offset(const Module& module, SymbolId symbol, i64 offset);
// Unless the result floats, it is good only where the current block dominates. llvm.threadlocal.address is the
// identity on it.
NodeId lower_address(Lowering& lowering, SymbolRef symbol);
// For the local-dynamic model: where the module's thread-locals are. `ask` is called unless an answer is at hand.
template <class Ask>
NodeId thread_block(Lowering& lowering, Ask ask) {
  NodeId& known = lowering.calling.thread_block;
  if (!known || !lowering.is_available(known)) known = ask();
  lowering.mark_shared(known);
  return known;
}
// The first operand of a call to `symbol`.
NodeId lower_callee(Lowering& lowering, SymbolId symbol);

// An Address node, whatever the relocation model.
NodeId bare_symbol(Lowering& lowering, SymbolId symbol, i32 offset = 0);
// The one inside a node that lower_address made; otherwise the node itself.
NodeId bare_symbol_in(const Lowering& lowering, NodeId node);

}  // namespace tessera
