// Everything in a function that the ABI decides: parameters, calls, returns, the stack and the addresses of globals.
// Operands are lowered values of any type, and so are results. Types may still be, or hold, pointers.
#pragma once

#include "lower/build/builder.h"

namespace tessera {

// First in the entry block. Gives one value for each parameter.
Nodes lower_parameters(Lowering& lowering, bool has_allocas);
// After the last block: decides on the frame pointer, and reserves the registers that the frame needs.
void settle_frame(Lowering& lowering);
// After that, since some conventions have other uses for its register.
void protect_frame_pointer(Lowering& lowering);

// A call that may go to a landing pad. It leaves the lowering in a block on its normal way.
struct Invoke {
  const LandingPad* pad = nullptr;
  BlockId unwinding;  // the new block that an exception leads to
  std::array<NodeId, 2> exception;
};

struct CallOperands {
  const CallInfo& info;
  SymbolId direct;  // the callee, if it is a global's address with no offset
  NodeId callee;    // otherwise
  Nodes args;
  bool in_tail_position = false;  // nothing follows but a return of the call's value, of undef, or of nothing
  Invoke* invoke = nullptr;
};
struct LoweredCall {
  NodeId value;               // none if the call is void or a tail call
  bool is_tail_call = false;  // a TailCall node then ends the block
};
// Whether it calls the C library's function of this name, and may be taken to do what the standard says.
bool calls_library(const Lowering& lowering, const CallOperands& call, std::string_view name,
                   std::span<const Type> signature);
LoweredCall lower_call(Lowering& lowering, const CallOperands& call);

// Ends the block by going on with the unwinding.
void lower_resume(Lowering& lowering, NodeId exception);

// Ends the block with a Return node. `value` is none in a void function.
void lower_return(Lowering& lowering, NodeId value);

// An alloca in the entry block with a constant count is a floating Slot node; any other moves the stack pointer.
NodeId lower_alloca(Lowering& lowering, const AllocaInfo& alloca, NodeId count, bool in_entry_block);

// May leave the lowering in another block.
NodeId lower_va_arg(Lowering& lowering, Type type, NodeId list);

// For asm goto, `has_labels` is set and the caller then ends the block with Continue: label N is edge N + 1.
NodeId lower_inline_asm(Lowering& lowering, const CallInfo& call, Nodes args, bool has_labels);

}  // namespace tessera
