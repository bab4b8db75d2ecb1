// What the lowering of parameters, calls, returns and the stack shares within one function. It ends with lowering.
#pragma once

#include "lower/abi/placer.h"

namespace tessera {

struct CallingState {
  explicit CallingState(const FunctionInfo& info, bool pads_slots = false)
      : frame{.is_observed = info.policy.frame_at_entry},
        registers{.reserved = info.policy.reserved},
        forbidden_calls(info.arena),
        aligns_by_hand(pads_slots) {}

  // For the later stages: see machine/decisions.h.
  FrameNeeds frame;
  RegisterRoles registers;
  Vec<ForbiddenCall> forbidden_calls;
  bool runs_code_on_stack = false;

  const bool aligns_by_hand;  // see `lower`
  const Convention* convention = nullptr;
  // Each is one slot, made when first needed, which stands for the whole area.
  SlotId incoming;
  SlotId outgoing;
  SlotId above_outgoing;  // where the newest dynamic allocation starts
  u32 incoming_bytes = 0;
  std::span<const Parcel> parameters;
  bool overwrites_parameters = false;
  bool has_wider_vectors = false;  // than the conventions describe
  u64 alloca_bytes = 0;            // of the static ones
  NodeId result_address;           // sret, or the hidden parameter for a result in memory
  NodeId error_cell;               // what the swifterror parameter leads to, if a register carries that
  NodeId async_context;            // the swiftasync parameter, or null under swifttailcc
  NodeId global_base;              // see AddressHooks::Facts
  NodeId thread_block;             // the latest answer to where the module's thread-locals are
  bool result_in_memory = false;
  bool has_stacked_result = false;
  bool needs_frame_pointer = false;
  UnitMask named_by_assembly = 0;
  UnitMask result_registers = 0;
  // Any of these may have the frame pointer's register.
  UnitMask passed = 0;             // as a parameter or an argument
  UnitMask lost = 0;               // in some call
  UnitMask lost_in_unwinding = 0;  // in one that may unwind

  // In a variadic function.
  std::span<const Parcel> forwarded;  // the argument registers that no parameter takes
  SlotId register_save_area;
  unsigned named_integers = 0;
  unsigned named_floats = 0;
};

[[noreturn]] void refuse_convention(CallingConv which);
inline const Convention& convention_for(const Lowering& lowering, CallingConv which, bool variadic) {
  const Convention* convention = lowering.target.lowering->convention(which, lowering.info.features, variadic);
  if (convention == nullptr) refuse_convention(which);
  return *convention;
}
// That of C, for a variadic function.
inline const Convention& plain_convention(const Lowering& lowering) {
  return convention_for(lowering, CallingConv::C, true);
}

// Code from another compiler may be on the other side of any call but one to a function of this module alone.
inline bool is_module_local(const Global& global) {
  return global.linkage == Linkage::Internal || global.linkage == Linkage::Private;
}
// Refuses a type, or a signature, that such code would pass in other registers.
void check_foreign_signature(const Lowering& lowering, Type type);

// Addresses from the first stack argument, and from the stack pointer at a call.
NodeId incoming_address(Lowering& lowering, i32 offset);
NodeId outgoing_address(Lowering& lowering, i32 offset);
// The latter moves with the stack pointer, so it may only address a load or a store. This one is a value.
NodeId stack_pointer(Lowering& lowering);
void set_stack_pointer(Lowering& lowering, NodeId address);

// Stores an argument that came in a register below those on the stack. `offset` is negative.
void store_at_home(Lowering& lowering, NodeId value, i32 offset);

NodeId load_stack_guard(Lowering& lowering);
void store_stack_guard(Lowering& lowering);
// Before the function leaves. Does nothing if there is no guard.
void check_stack_guard(Lowering& lowering);

// Tells a profiler's routine of the function and its caller.
void call_profiler(Lowering& lowering, std::string_view routine);
inline void trace(Lowering& lowering, std::string_view routine) {
  if (!routine.empty()) call_profiler(lowering, routine);
}

// Appends a Call, a TailCall or a Return with those of `parcels` that are in registers.
NodeId append_site(Lowering& lowering, Op op, NodeId callee, std::span<const Parcel> parcels, CallSite site);
// A lowered call whose parcels have their registers. Gives each result's parcel its value.
void append_call(Lowering& lowering, NodeId callee, std::span<const Parcel> arguments, std::span<Parcel> results,
                 UnitMask clobbers);
SymbolId library_symbol(Lowering& lowering, std::string_view name);

// llvm.eh.sjlj.setjmp, as a call to the target's operation `routine` with these two registers.
NodeId call_set_jump(Lowering& lowering, Op routine, NodeId buffer, Reg for_buffer, Reg for_result);

// For llvm.init.trampoline: stores the code and the values that follow one another there, and makes them runnable.
void write_trampoline(Lowering& lowering, NodeId address, std::initializer_list<NodeId> parts);

// For the intrinsics that look into frames: how many calls further out; the name of the register to read or write.
i64 frame_depth(const Lowering& lowering, const IntrinsicCall& call);
// For a target whose frame pointer, which `own_record` reads, points at the caller's and then the return address.
NodeId frame_record(Lowering& lowering, Op own_record, i64 depth);
std::optional<std::string_view> register_named(const Lowering& lowering, const IntrinsicCall& call);

// Whether `name` is the intrinsic `stem`, with or without type suffixes.
inline bool is_named(std::string_view name, std::string_view stem) {
  return name.starts_with(stem) && (name.size() == stem.size() || name[stem.size()] == '.');
}

}  // namespace tessera
